/** For a question to which a throw is an ordinary "no", such as a file that is missing or forbidden. */
export function orUndefined<T>(ask: () => T): T | undefined {
  try {
    return ask();
  } catch {
    return undefined;
  }
}
