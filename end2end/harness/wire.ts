// A way to the instance that counts every byte that comes back.

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { test as base } from "./test.ts";

export const test = base.extend<{ wire: { url: string; bytes: number } }>({
  wire: async ({ atlas }, use) => {
    const wire = { url: "", bytes: 0 };
    const port = Number(new URL(atlas.url).port);
    const relay = createServer({ noDelay: true }, (browser) => {
      const server = connect({ host: "127.0.0.1", port, noDelay: true });
      server.on("data", (data) => {
        wire.bytes += data.length;
      });
      pipeline(browser, server, browser, () => browser.destroy());
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    wire.url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    await use(wire);
    relay.close();
  },
});
