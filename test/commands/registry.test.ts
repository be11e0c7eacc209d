import { expect, test } from "vitest";
import { CommandRegistry } from "../../src/commands/registry.js";

const greeting = () =>
  new CommandRegistry().register({ name: "greet", desc: "Greets", run: (who) => `Hello, ${who}` });

test("dispatch runs a command with its arguments, and hands its answer to the context", async () => {
  const answers = [];
  const context = { answer: (...given) => answers.push(given) };
  expect(await greeting().dispatch("  /Greet  the\nworld \r\n", context)).toBe(true);
  expect(answers).toEqual([["greet", "Hello, the\nworld"]]);
});

test.each([
  "greet",
  "/src/a.ts is broken",
  "/greet.md is stale",
  "/ greet",
  "// greet",
  "see /greet",
])("%s is no command", async (text) => expect(await greeting().dispatch(text, {})).toBe(false));

test("an unknown name gets the nearest one, and a name is registered once", async () => {
  await expect(greeting().dispatch("/gret", {})).rejects.toThrow("Did you mean /greet?");
  await expect(greeting().dispatch("/zzzzzz", {})).rejects.toThrow("/help");
  expect(() => greeting().register({ name: "/GREET", desc: "", run() {} })).toThrow("already");
});
