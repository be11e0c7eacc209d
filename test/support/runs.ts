/** `npm test` tries a fifth of a long property's cases, and `npm run test:slow` all of them. */
export const share = (count) => Math.ceil(count * Number(process.env.MORE_RUNS ?? 0.2));
