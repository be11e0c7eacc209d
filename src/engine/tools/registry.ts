import type { Tool } from "../../protocol/tool.js";

const VALID_NAME = /^[a-zA-Z0-9_-]{1,128}$/;

export class ToolRegistry {
  readonly #tools = new Map<string, Tool>();

  constructor(
    tools: readonly Tool[] = [],
    /** Whether a tool of this name exists but is not on offer now. A call to it is a denial. */
    readonly withholds: (name: string) => boolean = () => false,
  ) {
    for (const tool of tools) this.register(tool);
  }

  register(tool: Tool): this {
    if (!VALID_NAME.test(tool.name)) {
      throw new Error(`The tool name "${tool.name}" must match ${VALID_NAME.source}.`);
    }
    if (this.#tools.has(tool.name)) throw new Error(`There are two tools named ${tool.name}.`);
    this.#tools.set(tool.name, tool);
    return this;
  }

  get(name: string): Tool | undefined {
    return this.withholds(name) ? undefined : this.#tools.get(name);
  }

  /** The tools on offer, in the order of their registration. */
  list(): Tool[] {
    return [...this.#tools.values()].filter((tool) => !this.withholds(tool.name));
  }
}
