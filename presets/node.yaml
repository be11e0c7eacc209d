# Build, test and lint a JavaScript or TypeScript project. Installing needs a rule of your own.
version: 1
extends: [inspect]
allow:
  - run: [npm test, npm run test, npm run test:*, npm run build, npm run build:*, npm ls]
  - run: [npm run lint, npm run lint:*, npm run typecheck, npm run check, npm run format]
  - run: [npm run type-check, npm run typecheck:*, npm run format:*, npm run coverage, npm why]
  - run: [pnpm test, pnpm build, pnpm lint, pnpm typecheck]
  - run: [pnpm run test, pnpm run build, pnpm run lint, pnpm run typecheck]
  - run: [yarn test, yarn build, yarn lint, yarn typecheck]
  - run: [yarn run test, yarn run build, yarn run lint, yarn run typecheck]
  - run: [npx tsc, npx eslint, npx prettier, npx biome, npx vitest, npx jest, node --test]
  - run: [npx mocha, npx ava, npx tap, bun test, NODE_OPTIONS=*]
  - run: [node --version, node -v, npm --version, npm -v, npm run]
    exact: true
  - run: [pnpm --version, pnpm -v, yarn --version, yarn -v, bun --version, bun -v]
    exact: true
scratch:
  - "**/node_modules/{.cache,.vite,.vite-temp}"
  - "**/*.tsbuildinfo"
  - .eslintcache
  - .nyc_output
  - coverage
  - .yarn/install-state.gz
env: [NODE_ENV]
