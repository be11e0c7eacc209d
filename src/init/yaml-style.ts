import { CST, Lexer, parseDocument, visit } from "yaml";

/** Lays YAML out as Prettier does, since a project's own format check may cover these files. */
export function inPrettierStyle(text: string): string {
  const source = unpadded(text);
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
