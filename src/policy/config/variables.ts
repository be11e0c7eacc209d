import { nearest } from "../../util/nearest.js";
import { Mistake } from "../policy.js";

export type Variables = Readonly<Record<string, string>>;

/** Fills each `${NAME}` with what `literal` makes of its value. `\${NAME}` is left alone. */
export function fillVariables(
  text: string,
  variables: Variables,
  literal: (value: string, name: string, offset: number) => string = (value) => value,
): string {
  if (!text.includes("${")) return text;
  return text.replace(/\\.|\$\{([^}]*)\}?/gs, (whole, name: string | undefined, offset: number) =>
    name === undefined ? whole : literal(lookUp(whole, name, variables), name, offset),
  );
}

function lookUp(written: string, name: string, variables: Variables): string {
  if (!/^\$\{[A-Za-z_]\w*\}$/.test(written)) {
    throw new Mistake(`${written} is no variable. Write \${NAME}, and pass --var NAME=VALUE.`);
  }
  const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
  if (value === undefined) {
    const meant = nearest(name, Object.keys(variables));
    const given = meant ? ` (${meant} was given)` : "";
    throw new Mistake(
      `${written} has no value${given}. Pass --var ${name}=VALUE, or write \\${written} to keep the text.`,
    );
  }
  if (value.trim() === "") {
    throw new Mistake(
      `${written} is empty, which would change what the rule covers. Give --var ${name} a value.`,
    );
  }
  return value;
}
