/** HTML and XML in which foreign text stays text. */
import { printable } from "../inert.js";

/** Also escapes the start of a workflow command, which a parser gives back unchanged. */
export function escapeMarkup(text: string): string {
  return printable(text).replace(
    /[<>&"]|:(?=:)|#(?=#\[)/g,
    (character) => `&#${character.charCodeAt(0)};`,
  );
}

export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

/** A template that escapes every value but another template. Attributes need double quotes. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(String.raw({ raw: literals }, ...values.map(sourceOf)));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  return content || content === 0 ? escapeMarkup(String(content)) : "";
}
