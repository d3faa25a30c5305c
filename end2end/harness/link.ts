// A slow way to an instance: whatever comes back is late, on sockets too.

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Atlas } from "./atlas.ts";

export class Link {
  /** The milliseconds by which each answer is late. */
  delay = 0;
  /** The pieces of answers that are on their way. */
  underWay = 0;
  /** Whether answers are lost, with no sign of it. */
  isDead = false;
  readonly #browsers = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (browser) => this.#relay(browser));

  constructor(readonly atlas: Atlas) {}

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  async start(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.#server.close();
    for (const browser of this.#browsers) browser.destroy();
  }

  /** Ends the connections, which have lost data, and lets new ones work. */
  revive(): void {
    this.isDead = false;
    for (const browser of this.#browsers) browser.destroy();
  }

  async loginLink(): Promise<string> {
    return (await this.atlas.run("login-link")).replace(this.atlas.url, this.url);
  }

  #relay(browser: Socket): void {
    const port = Number(new URL(this.atlas.url).port);
    const server = connect({ host: "127.0.0.1", port, noDelay: true });
    let earlier: Promise<unknown> = Promise.resolve();
    const later = (pass: () => void) => {
      this.underWay++;
      earlier = Promise.all([earlier, sleep(this.delay)]).then(() => {
        this.underWay--;
        pass();
      });
    };
    this.#browsers.add(browser);
    browser.on("error", () => {}).on("close", () => server.destroy());
    browser.pipe(server);
    server.on("data", (data) => this.isDead || later(() => browser.write(data)));
    server.on("error", () => {}).on("close", () => later(() => browser.end()));
  }
}
