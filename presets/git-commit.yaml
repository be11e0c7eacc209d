# Stage, commit and make branches. Never push.
version: 1
allow:
  - run: [git add, git commit]
  - run: [git switch -c, git checkout -b]
    except: [git -f, git --force, git --discard-changes]
  - run: git branch
    except: [git -d, git -D, git --delete, git -M, git -C, git -f, git --force]
