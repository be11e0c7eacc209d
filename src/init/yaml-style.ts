import { CST, Lexer, parseDocument, visit } from "yaml";
import type { Project } from "./detect.js";

const TOOL_LISTS = ["package.json", ".pre-commit-config.yaml"];

/** In a project with Prettier, long lines are unfolded too: its format check may cover these files. */
export function laidOut(text: string, { root, top }: Project): string {
  const source = unpadded(text);
  const settings = [root, top].flatMap((folder) => TOOL_LISTS.map((it) => folder.read(it)));
  if (!/prettier|oxfmt/.test(settings.join())) return source;
  const document = parseDocument(source);
  visit(document, {
    Collection(_, node) {
      const [start = 0, end = 0] = node.range ?? [];
      if (end - source.lastIndexOf("\n", start) > 81) node.flow = false;
    },
  });
  return unpadded(document.toString({ lineWidth: 0 }));
}

function unpadded(text: string): string {
  const marks: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
  const tokens = [...new Lexer().lex(text)].filter((token) => !marks.includes(token));
  const pads = (at: number) => tokens[at - 1] === "[" || tokens[at + 1] === "]";
  return tokens.filter((token, at) => token !== " " || !pads(at)).join("");
}
