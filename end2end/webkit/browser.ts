// Real WebKit: the system's WebKitGTK on a display of its own, driven through WebDriver.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { Builder, type WebDriver } from "selenium-webdriver";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export class WebKit {
  #output = "";
  readonly #home = mkdtempSync(join(tmpdir(), "atlas-webkit-"));
  readonly #processes: ChildProcess[] = [];

  async start(): Promise<WebDriver> {
    await this.#run("Xvfb", ["-displayfd", "1", "-screen", "0", "1400x1400x24"], {});
    await expect.poll(() => this.#output).toMatch(/^\d+\n/m);
    const port = await freePort();
    const DISPLAY = `:${/^\d+$/m.exec(this.#output)?.[0]}`;
    // Without a graphics card, drawing in software is the faster way.
    const env = { DISPLAY, WEBKIT_DISABLE_COMPOSITING_MODE: "1", NO_AT_BRIDGE: "1" };
    await this.#run("WebKitWebDriver", [`--port=${port}`], env);
    const url = `http://127.0.0.1:${port}`;
    await expect(() => fetch(`${url}/status`)).toPass({ timeout: 30_000 });
    return new Builder().usingServer(url).withCapabilities({ browserName: "MiniBrowser" }).build();
  }

  async end(): Promise<void> {
    for (const child of this.#processes.reverse()) {
      if (child.pid && child.exitCode === null && child.signalCode === null) {
        // The group holds the browser too.
        process.kill(-child.pid);
        await once(child, "close");
      }
    }
    await rm(this.#home, { recursive: true, maxRetries: 5 });
  }

  async #run(command: string, args: string[], env: Record<string, string>): Promise<void> {
    const child = spawn(command, args, {
      env: { PATH: process.env.PATH, HOME: this.#home, ...env },
      detached: true,
    });
    await once(child, "spawn").catch((cause) => {
      throw new Error(`${command} is missing: run the tests inside scripts/with-webkit`, { cause });
    });
    this.#processes.push(child);
    for (const output of [child.stdout, child.stderr]) {
      output.on("data", (text) => {
        this.#output += text;
      });
    }
  }
}
