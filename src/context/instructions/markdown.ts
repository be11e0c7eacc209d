/** The little of Markdown's structure that instruction files need. Each pass is linear. */

const FENCE = String.raw`^[ \t]*(?<fence>\`{3,}(?!\`)(?=[^\`\n]*$)|~{3,})[^]*?(?:^[ \t]*\k<fence>[\`~]*[ \t]*$|(?![^]))`;
const fenceOr = (other: string): RegExp => new RegExp(`${FENCE}|${other}`, "gm");

const COMMENT = fenceOr(String.raw`(?<comment>^<!--[^]*?(?:-->\n*|(?![^])))`);
const HEADING = fenceOr("(?<heading>^#{1,6} )");
const IMPORT = fenceOr(
  String.raw`\`[^\`\n]*\`|<!--[^]*?(?:-->|(?![^]))|(?<![^\s*_])@(?<path>(?:\\ |[^\s#*\`]){1,300})`,
);

/** A comment that starts a line is a note for people. */
export function withoutComments(text: string): string {
  return text
    .replace(COMMENT, (match, _fence, comment?: string) => (comment?.includes("-->") ? "" : match))
    .trim();
}

export function withoutFences(text: string): string {
  return text.replace(new RegExp(FENCE, "gm"), "");
}

/** What follows each `@` that starts a word, outside code and comments. */
export function importsIn(text: string): string[] {
  const paths = [...text.matchAll(IMPORT)].flatMap(({ groups }) => groups?.path ?? []);
  return [...new Set(paths.map((path) => path.replaceAll("\\ ", " ").replace(/[.,;:!?)]+$/, "")))];
}

/** `text` without what `twin` already says: all of it, or whole sections. */
export function withoutRepeats(text: string, twin: string): string {
  if (`\n${twin}\n`.includes(`\n${text}\n`)) return "";
  const rest = `\n${text}\n`.replace(`\n${twin}\n`, "\n");
  // A heading alone stays, since it says what the sections below it are about.
  const known = new Set(
    sectionsOf(twin)
      .map((section) => section.trim())
      .filter((section) => !/^#.*$/.test(section)),
  );
  return sectionsOf(rest)
    .filter((section) => !known.has(section.trim()))
    .join("")
    .trim();
}

function sectionsOf(text: string): string[] {
  const headings = [...text.matchAll(HEADING)].filter(({ groups }) => groups?.heading);
  const starts = [0, ...headings.map(({ index }) => index)];
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}
