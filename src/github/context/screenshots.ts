/** The images that people put in their posts, as files for the model. */
import { messageOf } from "../../protocol/ending.js";
import { imageBlock } from "../../tools/files/image.js";
import { orUndefined } from "../../util/or-undefined.js";
import { readUpTo } from "../../util/streams.js";
import type { GitHub } from "../client.js";

/** Half of what a run may have attached, which leaves room for the workflow's own. */
const MAX_IMAGES = 10;
const MAX_TOTAL_BYTES = 7 * 2 ** 20;
const MAX_REDIRECTS = 3;
const TIMEOUT_MS = 30_000;

/** Where github.com keeps uploads. Its proxy, camo, serves any site's images and is not among them. */
const UPLOAD_ORIGINS =
  /^https:\/\/(?:(?:private-)?user-images\.githubusercontent\.com|raw\.githubusercontent\.com|github-production-user-asset-6210df\.s3\.amazonaws\.com)$/;
/** An emoji, or an image that the page draws too small for a maintainer to have seen it. */
const UNSEEN = / class="emoji"| (?:width|height)="0*[12]?\d(?:px)?"/;

export class Screenshots {
  readonly files: Record<string, Uint8Array> = {};
  /** For each image that the model lacks, why. */
  readonly missing: string[] = [];
  #tried = 0;
  #room = MAX_TOTAL_BYTES;

  constructor(private readonly github: GitHub) {}

  /** Fetches the images of a post, and gives a line on each. GitHub wrote the HTML, so it is regular. */
  async take(html: string): Promise<string[]> {
    const lines: string[] = [];
    for (const [tag, source = ""] of html.matchAll(/<img(?: [^>]*?)? src="([^"]+)"[^>]*>/g)) {
      if (UNSEEN.test(tag)) continue;
      try {
        lines.push(`An image of this post is attached as ${await this.#keep(source)}.`);
      } catch (error) {
        this.missing.push(messageOf(error));
        lines.push(`An image of this post is left out: ${messageOf(error)}.`);
      }
    }
    return lines;
  }

  async #keep(source: string): Promise<string> {
    const url = new URL(source.replaceAll("&amp;", "&"), this.github.serverUrl);
    const bytes = await this.#download(url, MAX_REDIRECTS);
    const image = bytes.length <= this.#room && orUndefined(() => imageBlock(bytes, ""));
    if (!image) throw new Error("it is too large, or is not a PNG, JPEG, GIF or WebP");
    const name = `image-${Object.keys(this.files).length + 1}.${image.source.media_type.slice(6)}`;
    this.files[name] = bytes;
    this.#room -= bytes.length;
    return name;
  }

  async #download(url: URL, redirects: number): Promise<Buffer> {
    const isGitHubs = url.origin === new URL(this.github.serverUrl).origin;
    if (!isGitHubs && !UPLOAD_ORIGINS.test(url.origin)) throw new Error("it is not on GitHub");
    if (redirects === MAX_REDIRECTS && ++this.#tried > MAX_IMAGES) {
      throw new Error(`only ${MAX_IMAGES} images are taken`);
    }
    const broke = () => Promise.reject(new Error("its download failed"));
    const options = { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
    const { ok, status, headers, body } = await this.github.fetch(url.href, options).catch(broke);
    if (ok && body) return readUpTo(body, this.#room).catch(broke);
    await body?.cancel();
    const next = headers.get("location");
    if (next && redirects > 0) return this.#download(new URL(next, url), redirects - 1);
    throw new Error(`GitHub answered ${status}`);
  }
}
