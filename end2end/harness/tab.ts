// A page of Atlas, driven as a person would: by roles and names.

import { randomUUID } from "node:crypto";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { Feed } from "./feed.ts";

export class Tab {
  readonly log: Locator;
  readonly message: Locator;
  readonly list: Locator;
  readonly connection: Locator;
  readonly alert: Locator;

  constructor(readonly page: Page) {
    this.log = page.getByRole("log");
    this.message = page.getByRole("textbox", { name: "Message" });
    this.list = page.getByRole("navigation", { name: "Conversations" });
    this.connection = page.getByRole("status", { name: "Connection" });
    this.alert = page.getByRole("alert");
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** A group of rows above the message box. */
  panel(name: "Queued" | "Set aside" | "Withdrawn" | "Sending" | "In the background"): Locator {
    return this.page.getByRole("region", { name });
  }

  /** A text of the transcript, and not the prompt that asked for it. */
  said(text: string): Locator {
    return this.log.getByText(text, { exact: true });
  }

  get conversation(): string {
    return new URL(this.page.url()).pathname.replace("/c/", "");
  }

  async connected(): Promise<void> {
    await expect(this.connection).toHaveText("Connected");
  }

  /** Waits until the page is live, and also has the features that it fetches after that. */
  async loaded(): Promise<void> {
    await this.connected();
    await expect(this.page.locator(".app[data-loaded]")).toBeAttached();
  }

  async goto(url: string): Promise<void> {
    await this.page.goto(url);
    await this.loaded();
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.loaded();
  }

  /** Starts a conversation with whatever the form holds. */
  async start(): Promise<void> {
    await this.button("Start conversation").click();
    await expect(this.page.getByText("Ready when you are")).toBeVisible();
  }

  async startAnother(): Promise<void> {
    await this.showList();
    await this.page.getByRole("link", { name: "New conversation" }).click();
    await this.start();
  }

  /** Whether the list is a sheet over the page, as on an upright iPad. */
  get narrow(): boolean {
    return (this.page.viewportSize()?.width ?? 0) < 900;
  }

  /** A sheet that is sliding away is still visible, but no longer a dialog. */
  get #sheet(): Locator {
    return this.page.getByRole("dialog", { name: "Conversations", exact: true });
  }

  async showList(): Promise<void> {
    const shown = this.narrow ? this.#sheet : this.list;
    if (await shown.isHidden()) await this.button("Show conversations").click();
    await expect(this.list).toBeVisible();
  }

  /** Puts the list away where it covers the page. */
  async leaveList(): Promise<void> {
    if (await this.#sheet.isVisible()) {
      await this.button("Hide conversations").click();
      await expect(this.list).toBeHidden();
    }
  }

  /** Opens a conversation from the list. */
  async open(title: string | RegExp): Promise<void> {
    await this.showList();
    await this.list.getByRole("link", { name: title }).click();
    if (this.narrow) await expect(this.list).toBeHidden();
  }

  /** A conversation's link in the list. */
  row(title: string): Locator {
    return this.list.getByRole("link").filter({ has: this.page.getByText(title, { exact: true }) });
  }

  /** Chooses from the menu of a conversation's row. */
  async act(title: string, action: string): Promise<void> {
    await this.showList();
    await this.button(`Actions for ${title}`).click();
    await this.page.getByRole("menuitem", { name: action }).click();
  }

  /** Makes a conversation as a script would, and gives its id. */
  async create(cwd: string, title: string, prompt?: string): Promise<string> {
    const body = { conversation: undefined, agent: "scripted", cwd };
    const { id: conversation } = await this.call<{ id: string }>("create_conversation", body);
    await this.call("rename", { conversation, title });
    if (prompt) await this.call("prompt", { conversation, turn: randomUUID(), text: prompt });
    return conversation;
  }

  /** Has the page believe that the browser shows another tab, or this one again. */
  async setHidden(hidden: boolean): Promise<void> {
    await this.page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  }

  /** Runs a command from the palette. */
  async command(name: string): Promise<void> {
    await this.leaveList();
    await this.button("Search and commands").click();
    const palette = this.page.getByRole("dialog", { name: "Search and commands" });
    await palette.getByRole("combobox").fill(name);
    await palette.getByRole("option", { name }).first().click();
  }

  /** Fails if axe finds a serious or critical violation on screen, in either theme. */
  async accessible(): Promise<void> {
    for (const colorScheme of ["dark", "light"] as const) {
      // Without motion, no colour is measured halfway through a transition.
      await this.page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      const axe = new AxeBuilder({ page: this.page }).setLegacyMode();
      const { violations } = await axe
        .options({ resultTypes: ["violations"], preload: false })
        .analyze();
      const grave = violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) =>
          nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
        );
      expect(grave, `axe in the ${colorScheme} theme`).toEqual([]);
    }
    await this.page.emulateMedia({ reducedMotion: null });
  }

  async send(...lines: string[]): Promise<void> {
    await this.message.fill(lines.join("\n"));
    await this.button("Send").click();
  }

  /** Presses Stop, and gives the outcome that the server answered. */
  async stop(): Promise<string> {
    const reply = this.page.waitForResponse("**/api/stop");
    await this.button("Stop").click();
    return (await (await reply).json()).outcome;
  }

  async idle(): Promise<void> {
    await expect(this.page.getByRole("button", { name: /^Stop/ })).toBeHidden();
  }

  /** Calls the API with this page's login, as another device would. */
  async call<T>(name: string, body: object): Promise<T> {
    return this.page.evaluate(
      async ([name, body]) => {
        const headers = { "content-type": "application/json" };
        return (await fetch(`/api/${name}`, { method: "POST", headers, body })).json();
      },
      [name, JSON.stringify({ conversation: this.conversation, ...body })],
    );
  }

  async turns(): Promise<string[]> {
    const report = await this.call<{ turns: { state: string }[] }>("conversation", {});
    return report.turns.map((turn) => turn.state);
  }

  /** Waits for `least` of the streamed words `w1 w2 …`, which must stand in order, once each. */
  async words(least: number): Promise<number> {
    await expect(this.log).toContainText(new RegExp(`w${least}(?!\\d)`));
    const words = (await this.log.innerText()).match(/\bw\d+/g) ?? [];
    expect(words).toEqual(words.map((_, index) => `w${index + 1}`));
    return words.length;
  }

  /** It gets there by a jump ahead, so reload afterwards. */
  async pauseTimers(): Promise<void> {
    await this.page.clock.pauseAt(Date.now() + 3_600_000);
  }

  /** Reloads with the feed under the test's control. */
  async interceptFeed(): Promise<Feed> {
    const feed = new Feed();
    await this.page.routeWebSocket("**/api/feed*", (socket) => feed.carry(socket));
    await this.reload();
    return feed;
  }
}
