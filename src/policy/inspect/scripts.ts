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
  // Versions of sed disagree on a delimiter inside brackets, so there may be none.
  const bracket = (end: string) =>
    String.raw`\[(?:\^\]|\]|\^(?!\])|(?![\^\]]))(?:\[:\w+:\]|[^\][${end}\n])*\]`;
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

export function isPlainAwk(script: string): boolean {
  const opens = /system|getline|ARG[CV]|SYMTAB|extension|[@|]|\\\r?\n/;
  const prints = script.indexOf("print");
  return (
    !opens.test(script.replaceAll(" || ", " ")) && (prints < 0 || !script.includes(">", prints))
  );
}

export function isPlainJq(script: string): boolean {
  return !/(?<![.\w])(import|include|modulemeta)\b/.test(script);
}
