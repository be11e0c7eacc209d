/** Scripts that surely open no file and start no program. Any other is refused, never parsed. */

const MAX_SCRIPT = 4096;

export function isPlainSed(script: string): boolean {
  if (script.length > MAX_SCRIPT) return false;
  sedCommand ??= sedGrammar();
  sedCommand.lastIndex = 0;
  while (!/^[\s;}]*$/.test(script.slice(sedCommand.lastIndex))) {
    if (!sedCommand.test(script)) return false;
  }
  return true;
}

let sedCommand: RegExp | undefined;

function sedGrammar(): RegExp {
  // Some versions of sed end a pattern at a delimiter inside brackets. That pattern fails to
  // compile, but by then what reads as a `w` flag has made its file.
  const delimiter = (end: string) => String.raw`[${end}](?![^]*[${end}][\s\dgpiImMe]*w)`;
  const bracket = (end: string) =>
    String.raw`\[(?:\^\]|\]|\^(?!\])|(?![\^\]]))(?:\[:\w+:\]|[^\][${end}\n]|${delimiter(end)})*\]`;
  const regex = (end: string) => String.raw`(?:[^\\[${end}\n]|\\.|${bracket(end)})*`;
  const address = String.raw`(?:\d+(?:~\d+)?|[+~]\d+|\$|/${regex("/")}/I?)`;
  const substitutions = [..."/|#,@:!%"].map(
    (end) => String.raw`s[${end}]${regex(end)}[${end}](?:[^\\${end}\n]|\\.)*[${end}][gpiI\d]*`,
  );
  const action = String.raw`(?:[pPdDnNgGhHxlz=]|[qQ]\d*|${substitutions.join("|")}) *(?=[;\n}]|$)`;
  return new RegExp(
    String.raw`[\s;}]*(?:${address}(?: *, *${address})? *)?(?:! *)?(?:\{|${action})`,
    "y",
  );
}

/** A print whose end is certain, as it holds no regular expression or comment, and has no target. */
const PLAIN_PRINT = /^(?:[^"/#;}>|]|"(?:[^"\\\n]|\\.)*")*(?:[;}]|$)/;

export function isPlainAwk(script: string): boolean {
  if (script.length > MAX_SCRIPT) return false;
  if (/system|getline|ARG[CV]|SYMTAB|extension|@\s*\w|\\\r?\n/.test(script)) return false;
  // Without getline, only a print can have a pipe or a file after it.
  const text = script.replaceAll("||", "&&");
  return [...text.matchAll(/print/g)].every(({ index }) => {
    const rest = text.slice(index);
    return !/[>|]/.test(rest) || PLAIN_PRINT.test(rest);
  });
}

export function isPlainJq(script: string): boolean {
  return !/(?<![.\w])(import|include|modulemeta)\b/.test(script);
}
