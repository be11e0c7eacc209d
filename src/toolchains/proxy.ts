import type { Environment } from "../util/variables.js";

/** For the toolchains that ignore `HTTPS_PROXY`: their own way to a proxy on this loopback port. */
export function toolchainProxy(port: number, env: Environment): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const jvm = [
    ...["http", "https"].map((s) => `-D${s}.proxyHost=127.0.0.1 -D${s}.proxyPort=${port}`),
    // Maven 3.9 has a client of its own, which must be told to use the JVM's settings.
    "-Daether.connector.http.useSystemProperties=true",
  ];
  return {
    JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS ?? [], jvm].flat().join(" "),
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
  };
}
