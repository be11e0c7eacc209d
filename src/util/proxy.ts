import { address, type Environment, variable } from "./variables.js";

export const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

/** Empty where unset. The names are those that undici takes. */
export type Proxies = Record<"httpProxy" | "httpsProxy" | "noProxy", string>;

export function readProxies(env: Environment): Proxies {
  return {
    httpProxy: proxyAddress(env, "http_proxy"),
    httpsProxy: proxyAddress(env, "https_proxy"),
    noProxy: variable(env, "no_proxy") ?? variable(env, "NO_PROXY") ?? "",
  };
}

/** As in curl, the lower-case name wins and `host:port` is enough. */
function proxyAddress(env: Environment, lowerCase: string): string {
  const name = variable(env, lowerCase) ? lowerCase : lowerCase.toUpperCase();
  const value = variable(env, name);
  const url = value && !value.includes("://") ? `http://${value}` : value;
  return address({ [name]: url }, name) ?? "";
}
