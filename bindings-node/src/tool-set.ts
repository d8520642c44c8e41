/** Builds a list for `availableTools` or `excludedTools`. A name may be `*`. */
export class ToolSet {
  readonly #patterns: string[] = [];

  addBuiltIn(names: string | readonly string[]): this {
    return this.#add("builtin", [names].flat());
  }

  addCustom(name: string): this {
    return this.#add("custom", [name]);
  }

  addMcp(name: string): this {
    return this.#add("mcp", [name]);
  }

  addSeat(name: string): this {
    return this.#add("seat", [name]);
  }

  toArray(): string[] {
    return [...this.#patterns];
  }

  #add(source: string, names: string[]): this {
    this.#patterns.push(...names.map((name) => `${source}:${name}`));
    return this;
  }
}
