/** The bare repository over HTTP, by git's own server, for those who bring the token. */
import { spawnSync } from "node:child_process";
import { TOKEN } from "./state.js";

export function serveGit(hub, request, input, response) {
  if (request.headers.authorization !== `basic ${btoa(`x-access-token:${TOKEN}`)}`) {
    return response.writeHead(403).end();
  }
  const { pathname, search } = new URL(request.url, hub.url);
  if (pathname.endsWith("/git-receive-pack")) hub.requests.push("push");
  else if (search.endsWith("git-receive-pack")) hub.beforePush?.();
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: hub.origin.dir,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"],
    REMOTE_USER: "token",
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname.replace("/acme/app.git", ""),
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const { stdout } = spawnSync("git", ["http-backend"], { env, input });
  const end = stdout.indexOf("\r\n\r\n");
  const headers = String(stdout.subarray(0, end))
    .split("\r\n")
    .map((line) => line.split(": "));
  response.writeHead(200, Object.fromEntries(headers)).end(stdout.subarray(end + 4));
}
