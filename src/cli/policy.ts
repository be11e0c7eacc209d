import type { Command } from "commander";

export function addPolicyCommand(_program: Command): void {}
