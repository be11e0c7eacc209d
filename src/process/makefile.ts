/** Reads a Makefile roughly, without running it. */
export const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

type Rules = Map<string, Record<"needs" | "recipe", string[]>>;

/** A Makefile's rules by their targets, with each line of a recipe as the shell would get it. */
export function rulesOf(makefile: string): Rules {
  const text = makefile.replaceAll("\r", "").replaceAll("\\\n", " ");
  const variables = new Map([["MAKE", "make"]]);
  const expand = (line: string): string =>
    line.replace(/\$\$|\$[({](\w+)[)}]/g, (_, name) =>
      name ? (variables.get(name) ?? `\${${name}}`) : "$",
    );
  for (const [, name = "", value = ""] of text.matchAll(/^(\w+) *[:?]*= *(.*)/gm)) {
    variables.set(name, expand(value).slice(0, 4096));
  }
  const rules: Rules = new Map();
  for (const [, targets = "", needs = "", body = ""] of text.matchAll(
    /^([^\s#][^:=\n]*)::?(?!=)(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)/gm,
  )) {
    const recipe = Array.from(body.matchAll(/(?<=^\t[@+-]*)[^@+-].*|^else/gm), ([line]) =>
      expand(line),
    );
    for (const target of expand(targets).match(/\S+/g) ?? []) {
      const rule = rules.get(target) ?? { needs: [], recipe: [] };
      rule.needs.push(...(expand(needs).replace(/#.*/, "").match(/\S+/g) ?? []));
      rule.recipe.push(...recipe);
      rules.set(target, rule);
    }
  }
  return rules;
}

/** The targets among these words of a call to `make`, or else the default one. */
export function goalsOf(rules: Rules, words: string[]): string[] {
  const named = words.filter((word) => rules.has(word));
  return named.length > 0 ? named : [...rules.keys()].filter((it) => !/^[.%]/.test(it)).slice(0, 1);
}
