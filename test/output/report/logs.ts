/** Made-up event logs. The benchmark uses them too. */

export const ndjson = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");

/** A second apart. */
export const stamped = (events) =>
  events.map((event, seq) => ({ seq, ts: new Date(1.8e12 + seq * 1000).toISOString(), ...event }));

/** In each turn the model reads a file of about `chars` characters. */
export function longRun(turns, last, chars = 100) {
  const turnOf = (_, index) => {
    const [turn, id] = [index + 1, `toolu_${index}`];
    const usage = {
      input_tokens: 0,
      output_tokens: 50,
      cache_read_tokens: 2000 + (index % 300) * 500,
      cache_write_tokens: 500,
    };
    const reply = { model: "claude-sonnet-5-6", text: "I read on.", stop_reason: "tool_use" };
    const content = `${"if (a < b && é) {}\n".repeat(chars / 19)}// the end of file ${turn}\n`;
    return [
      { type: "turn_start", turn },
      { type: "assistant", turn, ...reply, usage, cost_usd: 0.002 + usage.cache_read_tokens / 5e6 },
      { type: "tool_call", id, name: "Read", input: { file_path: `src/${turn}.js` } },
      { type: "permission", id, decision: "allow", reason: "", rule: null, suggestion: null },
      { type: "tool_result", id, name: "Read", is_error: false, content, duration_ms: 2 },
    ];
  };
  const start = { type: "run_start", schema_version: 1, run_id: "long", task: "Read it all." };
  return stamped([start, ...Array.from({ length: turns }, turnOf).flat(), { ...last, turns }]);
}
