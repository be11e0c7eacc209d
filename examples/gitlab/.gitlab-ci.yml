# Fixes failing tests, and keeps the proved patch. Add ANTHROPIC_API_KEY as a masked variable.
variables:
  CHECKREIN_PACKAGE: https://github.com/OWNER/checkrein/releases/download/v0.2.0/checkrein-0.2.0.tgz
  TASK: The tests fail. Find the cause and fix it.

agent:
  image: node:24
  when: manual
  timeout: 30m # above the policy's timeout, so that the run ends with a result
  script:
    - npm install --global "$CHECKREIN_PACKAGE"
    - npm ci
    - run=$(mktemp -d) status=0
    - >-
      agent run --task "$TASK" --policy ci.yaml --prove "npm test" --require-fix
      --patch "$run/changes.patch" > "$run/events.ndjson" || status=$?
    # A report exits 1 when the run failed, and is whole all the same.
    # Its tests are named after the log's path, which must be the same in each pipeline.
    - (cd "$run" && agent report events.ndjson --format junit > junit.xml) || true
    - (cd "$run" && agent report events.ndjson --format codequality > codequality.json) || true
    - cp -r "$run" agent-run
    - exit "$status"
  artifacts:
    when: always
    paths: [agent-run]
    reports:
      junit: agent-run/junit.xml
      codequality: agent-run/codequality.json
