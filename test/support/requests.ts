/** Ways to look into the request bodies that the fake API got. */

export const blocksOf = (body, type) =>
  body.messages.flatMap((message) => message.content).filter((block) => block.type === type);

export const textsOf = (body) => blocksOf(body, "text").map((block) => block.text);

export const lastText = (body) => body.messages.at(-1).content.at(-1).text ?? "";

export const systemOf = (body) =>
  typeof body.system === "string" ? body.system : body.system.map(({ text }) => text).join("\n");

export const toolsOf = (body) => body.tools.map((tool) => tool.name);

export const asksForSummary = (body) => lastText(body).includes("replaced by a summary");

export const asksAside = (body) => lastText(body).startsWith("A side question");
