// A push service on loopback. It stands in for the browser's maker's, which no test may reach.

import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Page } from "@playwright/test";

export class PushService {
  /** The texts that it has decrypted, in order. */
  readonly received: string[] = [];
  status = 201;
  /** Its answers wait for this. */
  gate: Promise<unknown> = Promise.resolve();
  readonly #browser = createECDH("prime256v1");
  readonly #auth = randomBytes(16);
  readonly #server = createServer(async (request, response) => {
    this.received.push(this.#decrypt(await buffer(request)));
    await this.gate;
    response.writeHead(this.status).end();
  });

  async start(): Promise<void> {
    this.#browser.generateKeys();
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  get origin(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  subscription(name: string) {
    const p256dh = this.#browser.getPublicKey("base64url");
    const keys = { p256dh, auth: this.#auth.toString("base64url") };
    return { endpoint: `${this.origin}/${name}`, keys };
  }

  /** Has the page's subscriptions made here, from its next load on. */
  async serve(page: Page): Promise<void> {
    await page.addInitScript((json) => {
      const subscription = {
        endpoint: json.endpoint,
        toJSON: () => json,
        unsubscribe: async () => localStorage.removeItem("subscribed"),
      } as unknown as PushSubscription;
      PushManager.prototype.getSubscription = async () =>
        localStorage.getItem("subscribed") ? subscription : null;
      PushManager.prototype.subscribe = async (options) => {
        localStorage.setItem("subscribed", JSON.stringify(options));
        return subscription;
      };
    }, this.subscription("page"));
  }

  /** RFC 8291. */
  #decrypt(message: Buffer): string {
    const derive = (secret: Buffer, salt: Buffer, info: Buffer | string, length: number) =>
      Buffer.from(hkdfSync("sha256", secret, salt, info, length));
    const [salt, sender] = [message.subarray(0, 16), message.subarray(21, 86)];
    const info = [Buffer.from("WebPush: info\0"), this.#browser.getPublicKey(), sender];
    const secret = derive(this.#browser.computeSecret(sender), this.#auth, Buffer.concat(info), 32);
    const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
    const nonce = derive(secret, salt, "Content-Encoding: nonce\0", 12);
    const cipher = createDecipheriv("aes-128-gcm", key, nonce).setAuthTag(message.subarray(-16));
    const plain = Buffer.concat([cipher.update(message.subarray(86, -16)), cipher.final()]);
    return plain.subarray(0, -1).toString();
  }
}
