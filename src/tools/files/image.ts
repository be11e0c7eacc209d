import { GIF } from "image-size/types/gif";
import { JPG } from "image-size/types/jpg";
import { PNG } from "image-size/types/png";
import { WEBP } from "image-size/types/webp";
import type { ImageBlock, ImageType } from "../../protocol/messages.js";
import { orUndefined } from "../../util/or-undefined.js";

/** 5 MiB in base64, which every provider takes. */
const MAX_IMAGE_BYTES = (5 * 1024 * 1024 * 3) / 4;
const MAX_SIDE = 8000;

const FORMATS = { "image/png": PNG, "image/jpeg": JPG, "image/gif": GIF, "image/webp": WEBP };

/** Nothing if the bytes are no image that a model can see. Throws if the API would refuse it. */
export function imageBlock(bytes: Uint8Array, name: string): ImageBlock | undefined {
  const type = imageType(bytes);
  if (!type) return undefined;
  checkImageBytes(bytes.length, name);
  const side = longestSide(bytes, type);
  if (!side) throw new Error(`${name} is a damaged image: its size cannot be read. Save it again.`);
  if (side > MAX_SIDE) {
    throw new Error(
      `${name} has a side of ${side} pixels, and the limit is ${MAX_SIDE}. Crop it or scale it down.`,
    );
  }
  const data = Buffer.from(bytes).toString("base64");
  return { type: "image", source: { type: "base64", media_type: type, data } };
}

/** Goes by the first bytes, never by the name: the API refuses a type that is not the true one. */
export function imageType(bytes: Uint8Array): ImageType | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 16));
  if (start.startsWith("\x89PNG\r\n\x1a\n")) return "image/png";
  if (start.startsWith("\xff\xd8\xff")) return "image/jpeg";
  if (/^GIF8[79]a/.test(start) && bytes.includes(0)) return "image/gif";
  return /^RIFF.{4}WEBPVP8/s.test(start) ? "image/webp" : undefined;
}

export function checkImageBytes(size: number, name: string): void {
  if (size <= MAX_IMAGE_BYTES) return;
  throw new Error(
    `${name} is an image of ${size} bytes, and the limit is ${MAX_IMAGE_BYTES} (5 MB in base64). Scale it down or save it as JPEG.`,
  );
}

function longestSide(bytes: Uint8Array, type: ImageType): number | undefined {
  const format = FORMATS[type];
  const size = orUndefined(() => (format.validate(bytes) ? format.calculate(bytes) : undefined));
  return size && size.width > 0 && size.height > 0 ? Math.max(size.width, size.height) : undefined;
}
