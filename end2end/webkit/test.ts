// The fixture for tests in WebKit. As in Chromium, whatever a page complains of fails the test.

import { By, type WebDriver, type WebElement } from "selenium-webdriver";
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

  async find(selector: string): Promise<WebElement> {
    const found = () => this.driver.findElements(By.css(selector));
    await expect.poll(async () => (await found()).length, selector).toBeGreaterThan(0);
    return this.driver.findElement(By.css(selector));
  }

  async connected(): Promise<void> {
    await this.shows("[aria-label=Connection]", "Connected");
  }

  /** Clicks the button that has this label or holds this text, once it can be clicked. */
  async press(name: string): Promise<void> {
    const named = `@aria-label="${name}" or .//text()[normalize-space()="${name}"]`;
    const button = By.xpath(`(//button[not(@disabled)][${named}])[last()]`);
    await expect(() => this.driver.findElement(button).click(), name).toPass({ timeout: 30_000 });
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

export const test = base.extend<{ spy: Spy; window: Window }>({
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

  // It names `atlas` so that the browser closes before the server does.
  window: async ({ atlas: _atlas, spy, provoked }, use, info) => {
    const webkit = new WebKit();
    try {
      const driver = await webkit.start();
      await driver.manage().window().setRect({ width: 820, height: 1180 });
      await use(new Window(driver));
      if (info.status !== info.expectedStatus) {
        const body = Buffer.from(await driver.takeScreenshot(), "base64");
        await info.attach("screenshot", { body, contentType: "image/png" });
      }
      await driver.quit();
    } finally {
      await webkit.end();
    }
    const unexpected = spy.complaints.filter((text) => !provoked.some((it) => it.test(text)));
    expect(unexpected, "WebKit's console").toEqual([]);
  },
});
