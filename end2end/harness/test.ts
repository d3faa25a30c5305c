// The fixtures. Whatever a page logs as an error or a warning fails the test, unless it expects it.

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type BrowserContextOptions, test as base, expect } from "@playwright/test";
import { Atlas, type Options } from "./atlas.ts";
import { Link } from "./link.ts";
import { ReverseProxy } from "./proxy.ts";
import { Tab } from "./tab.ts";

export { expect };

interface Fixtures {
  /** Starts an instance, which ends with the test. */
  launch: (options?: Options) => Promise<Atlas>;
  /** Opens a browser of its own, which is not logged in. */
  device: (options?: BrowserContextOptions) => Promise<Tab>;
  /** The same, through a fresh login link. */
  logIn: (atlas: Atlas, options?: BrowserContextOptions & { user?: string }) => Promise<Tab>;
  /** The console messages that the test provokes on purpose. */
  provoked: RegExp[];
  gateway: ReverseProxy;
  /** The URL of an empty Postgres database. */
  database: string;
  /** How `atlas` is started. Set it with `test.use({ instance: … })`. */
  instance: Options;
  /** An instance, by default with the scripted agent. */
  atlas: Atlas;
  /** A way to that instance that can be slowed down. */
  link: Link;
  /** A new conversation on that instance. */
  tab: Tab;
}

function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run the tests inside scripts/with-postgres`);
  return value;
}

export const test = base.extend<Fixtures>({
  launch: async ({}, use, info) => {
    const instances: Atlas[] = [];
    await use(async (options = {}) => {
      const atlas = new Atlas(options);
      instances.push(atlas);
      await atlas.start();
      return atlas;
    });
    for (const atlas of instances) {
      await atlas.remove();
      await info.attach("server log", { body: atlas.log });
    }
  },

  // Leaving a page may cut off a socket that it was just opening.
  provoked: ({}, use) => use([/WebSocket is closed before the connection is established/]),

  // It names `launch` and `gateway` so that the browsers close before the servers do.
  device: async ({ browser, provoked, launch: _launch, gateway: _gateway }, use) => {
    const complaints: string[] = [];
    await use(async (options) => {
      const context = await browser.newContext(options);
      context.on("weberror", (thrown) => complaints.push(String(thrown.error())));
      context.on("console", (line) => {
        if (["error", "warning"].includes(line.type())) complaints.push(line.text());
      });
      return new Tab(await context.newPage());
    });
    const unexpected = complaints.filter((text) => !provoked.some((known) => known.test(text)));
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(unexpected, "the browser's console").toEqual([]);
  },

  logIn: ({ device }, use) =>
    use(async (atlas, { user = "owner", ...options } = {}) => {
      const tab = await device(options);
      await tab.goto(await atlas.run("login-link", "--user", user));
      return tab;
    }),

  gateway: async ({}, use) => {
    const gateway = new ReverseProxy();
    await gateway.start();
    await use(gateway);
    gateway.close();
  },

  // It goes with the throwaway server that holds it.
  database: async ({}, use) => {
    const url = new URL(required("TEST_DATABASE_URL"));
    const name = `page_${randomUUID().replaceAll("-", "")}`;
    const psql = join(required("TEST_POSTGRES_BIN"), "psql");
    execFileSync(psql, ["-Xq", "-c", `CREATE DATABASE ${name}`, url.href]);
    url.pathname = name;
    await use(url.href);
  },

  instance: [{}, { option: true }],

  atlas: async ({ launch, instance }, use) => use(await launch(instance)),

  link: async ({ atlas }, use) => {
    const link = new Link(atlas);
    await link.start();
    await use(link);
    link.close();
  },

  tab: async ({ atlas, logIn }, use) => {
    const tab = await logIn(atlas);
    await tab.start();
    await use(tab);
  },
});
