/** Makes of what a program wrote for a terminal the text that would stay on its screen. */
import type { Mask } from "../../util/text.js";

const ESC = "\u001b";

/** Colours and cursor moves; titles and links; the choice of a character set; a saved cursor. */
const ESCAPE = new RegExp(
  `${ESC}(?:\\[[0-?]*[ -/]*[@-~]|\\][^\u0007${ESC}\\n]{0,2000}(?:\u0007|${ESC}\\\\)|[()][0-9A-B]|[78=>Mc])`,
  "g",
);
const TO_LINE_START = new RegExp(`${ESC}\\[[01]?G`, "g");
const UP = new RegExp(`${ESC}\\[(\\d*)[AF]`, "g");
const REDRAWS = new RegExp(`\\r(?!\\n)|${ESC}\\[\\d*[AFG]`);

/** Masks twice: a colour code may stand inside a secret, and a redraw may take half of one. */
export function cleanOutput(raw: string, mask: Mask): string {
  const masked = mask(raw);
  const text = (REDRAWS.test(masked) ? redrawn(masked) : masked).replace(ESCAPE, "");
  return text.length === masked.length ? text : mask(text);
}

function redrawn(text: string): string {
  const screen: string[] = [];
  for (const written of text.replace(TO_LINE_START, "\r").split("\n")) {
    let line = written;
    let from = 0;
    for (const { 0: move, 1: rows, index } of written.matchAll(UP)) {
      screen.length = Math.max(0, screen.length - Number(rows || 1));
      from = index + move.length;
    }
    if (from > 0) line = written.slice(from);
    const drawings = line.replace(ESCAPE, "").split("\r");
    screen.push(drawings.findLast((drawing) => drawing !== "") ?? "");
  }
  return screen.join("\n");
}
