import { orUndefined } from "../util/or-undefined.js";

/** Masking a shorter value, or one plain word, would garble more than it hides. */
export function isMaskable(value: string): boolean {
  return value.length >= 8 && !/^(?:[A-Za-z][a-z]{0,14}|[A-Z]{1,15})$/.test(value);
}

/** The password of each URL in a text, as written and decoded; without one, a token-like user. */
export function urlCredentials(text: string): string[] {
  const found = [...text.matchAll(/:\/\/([^\s/:]*)(?::([^\s/]*))?@/g)].flatMap(
    ([, user = "", password]) => {
      if (password && password !== "x-oauth-basic") return [password];
      return user.length >= 20 ? [user] : [];
    },
  );
  return found.flatMap((value) => [value, orUndefined(() => decodeURIComponent(value)) ?? value]);
}
