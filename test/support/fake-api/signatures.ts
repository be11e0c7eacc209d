import { blocksOf, digest, isThinking, seen } from "./blocks.js";
import { rulesOf } from "./models.js";

// A signature holds all that is needed to check it, so a session can resume on another server.
// It reads `signed.MODEL.TEXT.PREFIX.PREVIOUS`: digests of the model's id, the block's text, the
// conversation without its thinking, and the signature of the thinking block before this one.

const signatureOf = (block) => block.signature ?? block.data;
const isOwn = (block, body) => signatureOf(block)?.startsWith(`signed.${digest(body.model)}.`);

/** `content` with a signature on each thinking block that has none. */
export function signed(content, body) {
  if (!content.some(isThinking)) return content;
  const prefix = prefixes(body).at(-1);
  let previous = body.messages
    .flatMap((message) => blocksOf(message.content))
    .findLast((block) => isThinking(block) && isOwn(block, body));
  return content.map((block) => {
    if (!isThinking(block) || signatureOf(block)) return block;
    const parts = [digest(body.model), digest(block.thinking ?? ""), prefix, link(previous)];
    const field = block.type === "thinking" ? "signature" : "data";
    previous = { ...block, [field]: `signed.${parts.join(".")}` };
    return previous;
  });
}

/** `scripted` holds the blocks that a script signed itself, which must only come back unchanged. */
export function* signatureProblems(body, scripted) {
  let prefix;
  let previous;
  for (const [i, message] of body.messages.entries()) {
    for (const [j, block] of blocksOf(message.content).entries()) {
      if (!isThinking(block) || scripted.has(seen(block))) continue;
      const at = `messages.${i}.content.${j}`;
      const [mark, , text, conversation, before] = String(signatureOf(block)).split(".");
      if (mark !== "signed" || text !== digest(block.thinking ?? "")) {
        yield `${at}: \`thinking\` or \`redacted_thinking\` blocks cannot be modified`;
      }
      // Another model's blocks are dropped without a word.
      if (!isOwn(block, body) || !rulesOf(body.model).bindsThinking) continue;
      prefix ??= prefixes(body);
      if (conversation !== prefix[i] || (previous && before !== link(previous))) {
        yield `${at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation`;
      }
      previous = block;
    }
  }
}

const link = (block) => (block ? digest(signatureOf(block)) : "none");

/** For each message, and for the reply, a digest of all that stands before it. */
function prefixes(body) {
  const all = [digest(...blocksOf(body.system).map(seen), "", ...(body.tools ?? []).map(seen))];
  for (const { role, content } of body.messages) {
    const blocks = blocksOf(content).filter((block) => !isThinking(block));
    all.push(digest(all.at(-1), role, ...blocks.map(seen)));
  }
  return all;
}
