import { runProgram } from "./program.js";
import { guardOutput } from "./stdout.js";

guardOutput();
void runProgram(process.argv);
