/** What a deny knows of a program: its subcommands, and the other names of these and its options. */
import { has } from "../inspect/options.js";
import { literal, type Word } from "../shell/line.js";

/** Lists are split at spaces. `a,b` are two names for one thing. */
interface Syntax {
  /** Subcommands whose arguments are data. `git subtree` is missing, so `git subtree push` is a push. */
  subcommands?: string;
  /** Options before the subcommand that take no value, and those that take the next word. */
  flags?: string;
  valued?: string;
  /** By subcommand; under "" for all. A name with `*` stands for the arguments that start so. */
  options?: Readonly<Record<string, string>>;
}

const PACKAGES = "audit info,view,show link,ln ls,list outdated pack publish run,run-script why";
const GLOBAL = { "": "-g,--global -D,--save-dev,--dev" };

const SYNTAX = new Map(
  Object.entries<Syntax>({
    git: {
      subcommands:
        "add,stage am apply blame branch cat-file checkout cherry-pick clean clone commit describe diff fetch gc grep init log ls-files merge mv pull push,send-pack rebase remote reset restore rev-list rev-parse revert rm shortlog show stash status switch tag worktree",
      flags: "-p -P --no-pager --paginate --no-optional-locks --literal-pathspecs",
      valued: "-C -c --git-dir --work-tree --namespace",
      options: {
        add: "-f,--force -A,--all",
        branch: "-f,--force -d,--delete -m,--move -c,--copy -D,-df -M,-mf -C,-cf",
        checkout: "-f,--force",
        clean: "-f,--force",
        commit: "-n,--no-verify -a,--all",
        push: "-f,--force,+* -d,--delete,:* -u,--set-upstream",
        rebase: "-i,--interactive -x,--exec",
        rm: "-f,--force",
        switch: "-f,--force,--discard-changes",
        tag: "-f,--force -d,--delete",
      },
    },
    npm: {
      subcommands: `${PACKAGES} install,i,in,ins,inst,insta,instal,isnt,isnta,isntal,isntall,add,install-test,it ci,clean-install,ic,install-clean,install-ci-test,cit uninstall,un,unlink,remove,rm,r update,up,upgrade,udpate test,t,tst version`,
      flags: "-s --silent -g --global",
      valued: "-w --workspace --prefix",
      options: GLOBAL,
    },
    pnpm: {
      subcommands: `${PACKAGES} add install,i remove,rm,uninstall,un update,up,upgrade test,t`,
      flags: "-s --silent -r --recursive -w",
      valued: "-F --filter -C --dir",
      options: GLOBAL,
    },
    yarn: { subcommands: `${PACKAGES} add install remove upgrade,up test`, valued: "--cwd" },
    pip: {
      subcommands: "check download freeze install list show uninstall wheel",
      flags: "-q --quiet -v --verbose",
      options: { install: "-U,--upgrade -e,--editable -r,--requirement -i,--index-url" },
    },
    cargo: {
      subcommands: "add build,b check,c clippy doc,d fmt install publish remove,rm run,r test,t",
      flags: "-q --quiet --offline --locked --frozen",
    },
    go: { subcommands: "build doc fmt generate get install list run test vet", valued: "-C" },
    rm: { options: { "": "-r,-R,--recursive -f,--force" } },
  }),
);

/** `pip3.12` is `pip`, and `python3` is `python`. */
export function commonName(program: string): string {
  return program.replace(/^(pip|python)3[\d.]*$/, "$1");
}

/** All names of a subcommand, the usual one first. Nothing for a word that is not known as one. */
export function namesOf(program: string, subcommand: string): string[] | undefined {
  return groupsIn(SYNTAX.get(program)?.subcommands).find((names) => names.includes(subcommand));
}

/** The names of the subcommand that these arguments surely call. */
export function subcommandIn(program: string, args: readonly Word[]): string[] | undefined {
  const { flags, valued } = SYNTAX.get(program) ?? {};
  for (let at = 0; args[at]?.kind === "literal"; at++) {
    const { text } = args[at] as Word;
    if (!text.startsWith("-")) return namesOf(program, text);
    if (has(valued, text) && args[at + 1]?.kind === "literal") at++;
    else if (!has(flags, text) && !/^--[\w-]+=/.test(text)) return undefined;
  }
  return undefined;
}

/** The arguments, and the other names of the options among them. */
export function withSynonyms(args: readonly Word[], program: string, subcommand = ""): Word[] {
  const { options } = SYNTAX.get(program) ?? {};
  const groups = groupsIn(options?.[""] ?? options?.[subcommand]);
  const texts = args.map(({ text }) => text);
  const isGiven = (name: string) =>
    name.endsWith("*")
      ? texts.some((text) => text.length > 1 && text.startsWith(name.slice(0, -1)))
      : hasOption(name, texts);
  // Twice, since one option may stand for two others.
  for (const names of [...groups, ...groups]) if (names.some(isGiven)) texts.push(...names);
  return args.concat(texts.slice(args.length).map(literal));
}

/** Other spellings of an option: `-fr` and `-r -f` for `-rf`; `--forc` and `--force=x` for `--force`. */
export function hasOption(option: string, args: readonly string[]): boolean {
  if (/^-[A-Za-z]{1,3}$/.test(option)) {
    const letters = args.map((arg) => /^-([A-Za-z]+)/.exec(arg)?.[1] ?? "").join("");
    return [...option.slice(1)].every((letter) => letters.includes(letter));
  }
  if (!option.startsWith("--")) return false;
  if (option.includes("=")) return args.join("=").includes(option);
  return args.some((arg) => /^--[^=]/.test(arg) && option.startsWith(arg.split("=")[0] ?? arg));
}

const groups = new Map<string, string[][]>();

function groupsIn(list = ""): string[][] {
  const split = groups.get(list) ?? (list.match(/\S+/g) ?? []).map((names) => names.split(","));
  groups.set(list, split);
  return split;
}
