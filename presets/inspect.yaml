# Read the workspace, and look at it with commands that change nothing.
#
# These rules leave out the options that write or run something (sed -i, sort -o, find -delete,
# git -c, …). A rule of your own for the same program allows them.
version: 1
allow:
  - read: "**"
  - run: [ls, cat, head, tail, nl, tac, od, wc, stat, du, tree, find, grep, egrep, fgrep, rg]
  - run: [sed, awk, jq, sort, uniq, cut, paste, tr, comm, cmp, diff, md5sum, sha256sum]
  - run: [cd, pwd, echo, printf, seq, basename, dirname, realpath, readlink, uname, whoami]
  - run: [which, command -v, test, "[", "true", "false", ":", set, read, break, continue, exit]
  - run: [type, file, date, id, nproc, df, free, hexdump, sleep]
  - run: [git status, git diff, git log, git show, git blame, git grep, git shortlog, git describe]
  - run: [git ls-files, git ls-tree, git cat-file, git rev-parse, git rev-list, git merge-base]
  - run: [git diff-tree, git show-ref, git for-each-ref, git check-ignore, git stash list]
  - run: [git branch, git tag] # only to list them
