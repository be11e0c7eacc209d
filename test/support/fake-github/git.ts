/** The bare repository over git's smart HTTP protocol, for those who bring the token. */
import { spawnSync } from "node:child_process";
import { gunzipSync } from "node:zlib";
import { TOKEN } from "./state.js";

/** A fetch opens with the server's capabilities, which are the same for every repository. */
let capabilities;

export function serveGit(hub, { url, method, headers }, input, response) {
  if (headers.authorization !== `basic ${btoa(`x-access-token:${TOKEN}`)}`) {
    return response.writeHead(403).end();
  }
  const [, service] = /git-(upload-pack|receive-pack)$/.exec(url);
  const isOpening = method === "GET";
  if (service === "receive-pack") {
    if (isOpening) hub.beforePush?.();
    else hub.requests.push("push");
  }
  const git = (...flags) =>
    spawnSync("git", [service, "--stateless-rpc", ...flags, hub.origin.dir], {
      env: { PATH: process.env.PATH, GIT_PROTOCOL: headers["git-protocol"] },
      input: headers["content-encoding"] === "gzip" ? gunzipSync(input) : input,
    }).stdout;

  const kind = isOpening ? "advertisement" : "result";
  response.writeHead(200, { "content-type": `application/x-git-${service}-${kind}` });
  if (!isOpening) return response.end(git());
  if (service === "upload-pack" && headers["git-protocol"] === "version=2") {
    capabilities ??= git("--advertise-refs");
    return response.end(capabilities);
  }
  response.write(`${packet(`# service=git-${service}\n`)}0000`);
  response.end(git("--advertise-refs"));
}

const packet = (line) => (line.length + 4).toString(16).padStart(4, "0") + line;
