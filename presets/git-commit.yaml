# Stage, commit and make branches. Never push.
version: 1
allow:
  - run: [git add, git commit, git switch -c, git checkout -b]
  - run: git branch
    except: [git -d, git -D, git --delete, git -M, git -C, git -f, git --force]
