// node dice.mjs "Roll a die with 20 sides" /spent
import * as checkrein from "checkrein";

const cost = new checkrein.CostTracker(0.5);

const registry = new checkrein.ToolRegistry().register({
  name: "Roll",
  description: "Roll a die.",
  inputSchema: { type: "object", properties: { sides: { type: "integer" } }, required: ["sides"] },
  validate: ({ sides }) => (Number.isInteger(sides) ? undefined : "sides must be a whole number"),
  run: ({ sides }) => String(1 + Math.floor(Math.random() * Number(sides))),
});

const engine = new checkrein.QueryEngine({
  model: await checkrein.createModel(),
  getModel: () => checkrein.DEFAULT_MODEL,
  registry,
  cost,
  canUseTool: (_name, { sides }) =>
    Number(sides) <= 20 ? { decision: "allow" } : { decision: "deny", reason: "20 sides at most." },
});

const commands = new checkrein.CommandRegistry();
commands.register({ name: "spent", desc: "Show the spend", run: () => `$${cost.totalUsd}` });

for (const input of process.argv.slice(2)) {
  if (await commands.dispatch(input, { answer: (_name, text) => console.log(text) })) continue;
  for await (const event of engine.submitMessage(input)) {
    if (event.type === "tool_result") console.log(`${event.name}: ${event.content}`);
  }
  console.log(engine.outcome?.text ?? engine.outcome?.ending.message);
}
