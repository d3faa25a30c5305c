// Files to attach and to show.

import type { Tab } from "./tab.ts";

/** A PNG, in base64. */
export const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

export interface Chosen {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

/** Attaches files through the picker. */
export async function choose(tab: Tab, ...files: Chosen[]): Promise<void> {
  const picker = tab.page.waitForEvent("filechooser");
  await tab.button("Attach files").click();
  await (await picker).setFiles(files);
}

/** A PNG or a JPEG, by its name. It is noise, which compresses worse than any photo. */
export async function picture(
  tab: Tab,
  name: string,
  width: number,
  height: number,
): Promise<Chosen> {
  const mimeType = name.endsWith(".png") ? "image/png" : "image/jpeg";
  const url = await tab.page.evaluate(
    ({ width, height, mimeType }) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const noise = new Uint32Array(width * height).map(
        () => (Math.random() * 2 ** 24) | 0xff000000,
      );
      const pixels = new ImageData(new Uint8ClampedArray(noise.buffer), width);
      canvas.getContext("2d")?.putImageData(pixels, 0, 0);
      return canvas.toDataURL(mimeType, 0.8);
    },
    { width, height, mimeType },
  );
  return { name, mimeType, buffer: Buffer.from(url.slice(url.indexOf(",") + 1), "base64") };
}
