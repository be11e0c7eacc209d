# Make, move and delete files. Each file that a command names must pass the read and write rules.
version: 1
extends: [inspect]
allow:
  - run: [rm, rmdir, mv, cp, mkdir, touch, tee, chmod, sed]
  - run: [git restore, git rm, git mv]
