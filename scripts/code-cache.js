// Makes the code cache for the Node that runs this. It needs no node_modules.
import { writeCodeCache } from "./build/code-cache.js";

await writeCodeCache();
