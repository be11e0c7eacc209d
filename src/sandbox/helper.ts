/** Landlock's helper. This file lies two folders deep, as the bundles do, so one URL serves both. */
export const HELPER = new URL("../../bin/landlock.cjs", import.meta.url);
