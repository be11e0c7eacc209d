# A trial's container is thrown away, and Harbor keeps the time.
version: 1
extends: [unconfined]
# Harbor is told that we have no web tool of our own.
deny:
  - fetch: all
limits: { turns: 1000, cost_usd: 20, timeout: 24h, tool_timeout: 1h }
