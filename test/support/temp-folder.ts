/** Runs before each file of `npm test`, and chooses where its temporary folders lie. */
import { expect } from "vitest";
import { ROOT } from "./agent.js";
import { IN_MEMORY, ON_DISK } from "./memory.js";

/** These test what a sandbox shows or hides outside the workspace, or what Landlock refuses. */
const NEEDS_DISK = /sandbox|toolchains|policy|doctor|in-the-checkout|corners-cut/;

const file = expect.getState().testPath.slice(ROOT.length);
process.env.TMPDIR = NEEDS_DISK.test(file) ? ON_DISK : IN_MEMORY;
