// Taps that carry their own times, so that a double tap is one however busy the machine is.

import type { CDPSession, Locator, Page } from "@playwright/test";
import { bounds } from "./script.ts";

export interface Point {
  x: number;
  y: number;
}

export async function middle(control: Locator): Promise<Point> {
  await control.hover();
  const { x, y, width, height } = await bounds(control);
  return { x: x + width / 2, y: y + height / 2 };
}

export class Finger {
  /** When the first tap of the present series came down. */
  #began = 0;
  #at: Point = { x: 0, y: 0 };

  private constructor(
    readonly session: CDPSession,
    readonly kind: "touch" | "pen",
  ) {}

  /** Chromium counts touches, but Safari does not. A pen stands in for those, each a first click. */
  static async on(page: Page, kind: "touch" | "pen" = "touch"): Promise<Finger> {
    return new Finger(await page.context().newCDPSession(page), kind);
  }

  async tap(at: Point): Promise<void> {
    [this.#began, this.#at] = [Date.now(), at];
    await this.again(0);
  }

  /** Taps the same place, as if this long after the first tap. */
  async again(millis: number): Promise<void> {
    // Both ends go at once, or a busy machine would make it a long press.
    await Promise.all([this.#send(true, millis), this.#send(false, millis + 30)]);
  }

  #send(down: boolean, millis: number): Promise<unknown> {
    const timestamp = (this.#began + millis) / 1000;
    if (this.kind === "touch") {
      const [type, touchPoints] = down
        ? ["touchStart" as const, [this.#at]]
        : ["touchEnd" as const, []];
      return this.session.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp });
    }
    const type = down ? "mousePressed" : "mouseReleased";
    const pen = { pointerType: "pen", button: "left", clickCount: 1 } as const;
    return this.session.send("Input.dispatchMouseEvent", { type, ...this.#at, ...pen, timestamp });
  }
}
