// The fixture for tests in WebKit. As in Chromium, whatever a page complains of fails the test.

import { By, Key, until, type WebDriver, type WebElement } from "selenium-webdriver";
import { test as base, expect } from "../harness/test.ts";
import { WebKit } from "./browser.ts";
import { Spy } from "./spy.ts";

export { expect };

/** A page of Atlas in WebKit. WebDriver waits for nothing by itself, so each step here does. */
export class Window {
  constructor(readonly driver: WebDriver) {}

  /** The text of the first match, which is empty while there is none. */
  text(selector: string): Promise<string> {
    const read = "return document.querySelector(arguments[0])?.textContent ?? ''";
    return this.driver.executeScript(read, selector);
  }

  async shows(selector: string, text: string | RegExp): Promise<void> {
    await expect.poll(() => this.text(selector), selector).toMatch(text);
  }

  find(selector: string): Promise<WebElement> {
    return this.driver.wait(until.elementLocated(By.css(selector)), 30_000, selector, 50);
  }

  async connected(): Promise<void> {
    await this.shows("[aria-label=Connection]", "Connected");
    await this.find(".app[data-loaded]");
  }

  /** Clicks the button that has this label or holds this text, once it can be clicked. */
  async press(name: string): Promise<void> {
    const named = `@aria-label="${name}" or .//text()[normalize-space()="${name}"]`;
    const button = By.xpath(`(//button[not(@disabled or @data-busy)][${named}])[last()]`);
    // WebDriver does not say when a click misses, or is dropped as the second of a double click.
    const watch = "window.missed = true; arguments[0].onclick = () => { window.missed = false }";
    await expect(async () => {
      const found = await this.driver.findElement(button);
      await this.driver.executeScript(watch, found);
      await found.click();
      expect(await this.driver.executeScript("return window.missed")).toBeFalsy();
    }, name).toPass({ timeout: 30_000 });
  }

  /** Clicks twice, and says whether WebKit took it for a double click. A busy machine is too slow. */
  async doubleClick(selector: string, pause: number): Promise<boolean> {
    const aim = `onmouseup = (event) => { window.clicks = event.detail };
      const control = document.querySelector(arguments[0]), box = control?.getBoundingClientRect();
      const at = box && { x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) };
      return at && control.contains(document.elementFromPoint(at.x, at.y)) && at;`;
    const find = () => this.driver.executeScript<{ x: number; y: number }>(aim, selector);
    const at = await this.driver.wait(find, 30_000, selector, 50);
    const first = this.driver
      .actions()
      .move({ ...at, duration: 0 })
      .press()
      .release();
    await first.pause(pause).press().release().perform();
    return this.driver.executeScript("return window.clicks === 2");
  }

  /** Logs in by a link, and starts a conversation. */
  async start(link: string): Promise<void> {
    await this.driver.get(link);
    await this.connected();
    await this.press("Start conversation");
    await this.shows("main", "Ready when you are");
  }

  /** Runs a command from the palette. */
  async command(name: string): Promise<void> {
    await this.press("Search and commands");
    await this.type(name);
    await this.shows("dialog [aria-selected=true]", name);
    await this.type(Key.ENTER);
  }

  /** Where the paragraph with this text stands on screen, once two more frames are drawn. */
  top(text: string): Promise<number> {
    return this.driver.executeAsyncScript(
      `const [text, done] = arguments;
       const found = () => [...document.querySelectorAll("[role=log] p")].find((p) => p.textContent === text);
       requestAnimationFrame(() => requestAnimationFrame(() => done(found()?.getBoundingClientRect().top)));`,
      text,
    );
  }

  async type(...keys: string[]): Promise<void> {
    await (await this.driver.switchTo().activeElement()).sendKeys(...keys);
  }

  async send(...lines: string[]): Promise<void> {
    await (await this.find("textarea[aria-label=Message]")).click();
    const insert = "document.execCommand('insertText', false, arguments[0])";
    await this.driver.executeScript(insert, lines.join("\n"));
    await this.press("Send");
  }
}

export const test = base.extend<{ spy: Spy; webkit: WebKit; window: Window }>({
  spy: async ({}, use) => {
    const spy = new Spy();
    await spy.start();
    await use(spy);
    spy.close();
  },

  atlas: async ({ launch, instance, spy }, use) => {
    const atlas = await launch({ ...instance, flags: { "--public-url": spy.url } });
    spy.targets = [atlas.url];
    await use(atlas);
  },

  // It names `atlas` so that the browser closes before the server does. With a time-out of its own,
  // it closes after a test that hung, too.
  webkit: [
    async ({ atlas: _atlas }, use) => {
      const webkit = new WebKit();
      await use(webkit);
      await webkit.end();
    },
    { timeout: 60_000 },
  ],

  window: async ({ webkit, spy, provoked }, use, info) => {
    const driver = await webkit.start();
    await driver.manage().window().setRect({ width: 820, height: 1180 });
    await use(new Window(driver));
    // Not a screenshot: under Xvfb, WebKit's driver often never answers that call.
    if (info.status === "failed") await info.attach("page", { body: await driver.getPageSource() });
    const unexpected = spy.complaints.filter((text) => !provoked.some((it) => it.test(text)));
    expect(unexpected, "WebKit's console").toEqual([]);
  },
});
