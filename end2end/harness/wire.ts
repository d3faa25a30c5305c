// A way to the instance that counts every byte that comes back.

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import type { Tab } from "./tab.ts";
import { test as base } from "./test.ts";

/** The files that hold what the first load leaves out. */
export const FEATURES = "split_features.wasm";
export const FEATURES_STYLE = "features.css";

interface Wire {
  url: string;
  bytes: number;
  /** Logs in, and gives the bytes until the page is live. The features are held back until then. */
  coldLoad(tab: Tab): Promise<number>;
}

export const test = base.extend<{ wire: Wire }>({
  wire: async ({ atlas }, use) => {
    let live: Promise<unknown> = Promise.resolve();
    const wire: Wire = {
      url: "",
      bytes: 0,
      async coldLoad(tab) {
        const link = (await atlas.run("login-link")).replace(atlas.url, wire.url);
        const bytes = tab.page.goto(link).then(async () => {
          await tab.connected();
          return wire.bytes;
        });
        live = bytes;
        await bytes;
        await tab.loaded();
        return bytes;
      },
    };
    async function* holdFeatures(requests: AsyncIterable<Buffer>) {
      for await (const request of requests) {
        if (request.includes(FEATURES) || request.includes(FEATURES_STYLE)) await live;
        yield request;
      }
    }
    const port = Number(new URL(atlas.url).port);
    const relay = createServer({ noDelay: true }, (browser) => {
      const server = connect({ host: "127.0.0.1", port, noDelay: true });
      server.on("data", (data) => {
        wire.bytes += data.length;
      });
      pipeline(browser, holdFeatures, server, browser, () => browser.destroy());
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    wire.url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    await use(wire);
    relay.close();
  },
});
