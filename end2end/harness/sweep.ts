// Finds every button of a screen, and of what those buttons open, and double-taps each on a slow link.

import { expect } from "@playwright/test";
import { Finger, type Point } from "./finger.ts";
import type { Link } from "./link.ts";
import type { Tab } from "./tab.ts";

/** The calls that must not be repeated. The page may repeat the others, which only read or are safe. */
const EFFECTS =
  `create_conversation prompt stop edit_prompt withdraw send_now answer answer_form configure
  end_task end_background fresh_start rename pin archive delete fork hand_over adopt release undo commit
  push remove_worktree revoke log_out create_token pair`.split(/\s+/);

export interface Screen {
  /** Where its buttons are, apart from those in dialogs. */
  within: string;
  /** Brings it about from any state, and gives its address. */
  arrange(): Promise<string>;
  /** Waits until the page shows it. */
  shown(): Promise<void>;
}

interface Probe {
  /** The buttons that can be pressed now, by name. Of a list's rows, the first stands for all. */
  buttons(within: string): Map<string, HTMLElement>;
  /** The name of the button under each click that reached the page's own listeners, or "". */
  clicks: string[];
}

declare const probe: Probe;

function installProbe(): void {
  const nameOf = (button: Element) => {
    const place = button.closest("dialog, .panel")?.ariaLabel;
    const words = [place, button.ariaLabel ?? button.textContent];
    return words.filter(Boolean).join(" › ").replace(/\d+/g, "N").slice(0, 70) || button.className;
  };
  const buttons = (within: string) => {
    const root = [...document.querySelectorAll("dialog[open]")].at(-1);
    const all =
      root?.querySelectorAll("button") ?? document.querySelectorAll(`:is(${within}) button`);
    const usable = [...all].filter(
      (it) =>
        it.checkVisibility({ visibilityProperty: true }) &&
        !it.matches(":disabled, [inert] *, .skip, [data-path$='.git']"),
    );
    return new Map(usable.reverse().map((it) => [nameOf(it), it]));
  };
  const clicks: string[] = [];
  const note = ({ target, isTrusted, detail }: MouseEvent) => {
    const button = (target as Element).closest("button");
    if (isTrusted && detail > 0) clicks.push(button ? nameOf(button) : "");
  };
  document.addEventListener("click", note, true);
  Object.assign(window, { probe: { buttons, clicks } satisfies Probe });
}

export class Sweep {
  /** The calls with an effect that the double taps made. */
  readonly effects = new Set<string>();
  readonly pressed: string[] = [];
  readonly #known = new Set<string>();
  #calls: string[] = [];
  /** The screen's path, and whether a press has had an effect since it was arranged. */
  #home = "";
  #isChanged = false;
  #isLoggedIn = false;

  private constructor(
    readonly tab: Tab,
    readonly link: Link,
    readonly screen: Screen,
    readonly finger: Finger,
  ) {}

  static async run(tab: Tab, link: Link, screen: Screen): Promise<Sweep> {
    const { page } = tab;
    const sweep = new Sweep(tab, link, screen, await Finger.on(page));
    await page.addInitScript(installProbe);
    await page.emulateMedia({ reducedMotion: "reduce" });
    page.on("filechooser", () => {});
    page.on("request", (request) => {
      const call = request.url().split("/api/")[1] ?? "";
      if (EFFECTS.includes(call)) sweep.#calls.push(call);
    });
    await sweep.#reset();
    await sweep.#explore([]);
    return sweep;
  }

  /** Presses the buttons that are new after `path`, and whatever each of those brings. */
  async #explore(path: string[]): Promise<void> {
    const found = (await this.#names()).filter((name) => !this.#known.has(name));
    for (const name of found) this.#known.add(name);
    for (const name of found) {
      if (!this.#isHome || (path.length === 0 && this.#isChanged)) await this.#reset();
      const wasPressed = await this.#doubleTap([...path, name]);
      // One that came by the way, such as an error's, may not come again.
      if (path.length === 0) expect(wasPressed, `${name} can be pressed`).toBe(true);
      if (wasPressed && this.#isHome) await this.#explore([...path, name]);
    }
  }

  get #isHome(): boolean {
    return new URL(this.tab.page.url()).pathname === this.#home;
  }

  /** Double-taps the last button of `path`, and says whether that could be reached. */
  async #doubleTap(path: string[]): Promise<boolean> {
    const [{ page }, name] = [this.tab, path.at(-1) ?? ""];
    // The page may move between the aim and the tap, and then it is tried again.
    for (const afresh of [false, true, true]) {
      if (afresh) {
        await this.#reset();
        await expect.poll(() => this.#names()).toContain(path[0]);
      }
      const at = await this.#reach(path);
      if (!at) continue;
      [this.#calls, this.link.delay] = [[], 200];
      await this.finger.tap(at);
      await this.finger.again(120);
      const leaves = name.endsWith("Log out");
      if (leaves) {
        await expect(page).toHaveTitle(/Log in/);
        this.#isLoggedIn = false;
      } else {
        // Once more when the answer has changed the page, as it has by then on a quicker link.
        await this.#settle();
        await this.finger.again(300);
        await this.#frames();
      }
      this.link.delay = 0;
      const clicks = leaves ? [name] : await page.evaluate(() => probe.clicks);
      this.#isChanged ||= this.#calls.length > 0;
      if (clicks[0] !== name) continue;
      expect(clicks, `the clicks of a double tap on ${name}`).toEqual([name]);
      expect(this.#calls, `the effects of ${name}`).toEqual([...new Set(this.#calls)]);
      for (const call of this.#calls) this.effects.add(call);
      this.pressed.push(name);
      if (leaves) await this.#reset();
      return true;
    }
    return false;
  }

  /** Presses as much of `path` as it takes to show its last button, and gives that one's place. */
  async #reach(path: string[]): Promise<Point | undefined> {
    const { page } = this.tab;
    let names = await this.#names();
    const nearest = () => path.findLastIndex((name) => names.includes(name));
    while (nearest() < 0 && (await page.locator("dialog[open]").count()) > 0) {
      await page.keyboard.press("Escape");
      names = await this.#names();
    }
    if (nearest() < 0) return undefined;
    for (const name of path.slice(nearest(), -1)) {
      const at = await this.#aim(name);
      if (!at) return undefined;
      await page.mouse.click(at.x, at.y);
      await this.#settle();
    }
    for (const field of await page.locator("dialog[open] :is(input, textarea):invalid").all()) {
      if (await field.evaluate((it) => !it.matches("[type]"))) await field.fill("words");
    }
    // A key parts this double tap from the last one.
    await page.keyboard.press("Shift");
    return this.#aim(path.at(-1) ?? "");
  }

  /** The middle of a button, once nothing covers it, as a request's guard does for a moment. */
  #aim(name: string): Promise<Point | undefined> {
    return this.tab.page.evaluate(
      async ([within, name]) => {
        for (let frame = 0; frame < 90; frame++) {
          const button = probe.buttons(within).get(name);
          if (!button) break;
          button.scrollIntoView({ block: frame < 45 ? "nearest" : "center" });
          await new Promise(requestAnimationFrame);
          const box = button.getBoundingClientRect();
          const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
          probe.clicks.length = 0;
          if (button.contains(document.elementFromPoint(x, y))) return { x, y };
        }
        return undefined;
      },
      [this.screen.within, name] as const,
    );
  }

  async #names(): Promise<string[]> {
    const list = (within: string) => [...probe.buttons(within).keys()].reverse();
    return this.tab.page.evaluate(list, this.screen.within);
  }

  async #frames(): Promise<void> {
    await this.tab.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  /** Waits until the answers to a press are on screen. */
  async #settle(): Promise<void> {
    await this.#frames();
    await this.tab.page.waitForFunction(() => !document.querySelector("[data-waiting]"));
    await expect.poll(() => this.link.underWay, { intervals: [10] }).toBe(0);
    await this.#frames();
  }

  async #reset(): Promise<void> {
    // A page that has just been logged out may still be loading itself again.
    await expect(async () => {
      if (!this.#isLoggedIn) await this.tab.goto(await this.link.loginLink());
    }).toPass();
    this.#isLoggedIn = true;
    // Away from the page, which would follow the arranging and keep what was chosen in it.
    await this.tab.page.goto(`${this.link.url}/healthz`);
    await this.tab.page.evaluate(() => localStorage.clear());
    const address = new URL(await this.screen.arrange(), this.link.url);
    [this.#home, this.#isChanged] = [address.pathname, false];
    await this.tab.goto(address.href);
    await this.screen.shown();
  }
}
