// What Send does during a turn: queue, steer, or stop and send.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

test.use({ instance: { scriptedFlags: ["--offers", "steering"] } });

const way = (tab: Tab) => tab.page.getByRole("button", { name: /^During a turn/ });

async function beginTurn(tab: Tab): Promise<void> {
  await tab.send("say busy\\n\\n", "gate end");
  await expect(tab.said("busy")).toBeVisible();
}

async function choose(tab: Tab, name: string): Promise<void> {
  await way(tab).click();
  await tab.page.getByRole("menu").getByText(name, { exact: true }).click();
}

test("Send queues until steering is chosen, and the choice is kept @ipad", async ({
  tab,
  atlas,
}) => {
  await expect(way(tab)).toBeHidden();
  await beginTurn(tab);
  await expect(way(tab)).toHaveText("Queue");
  await tab.send("later");
  await expect(tab.panel("Queued")).toContainText("later");

  await choose(tab, "Steer");
  await tab.send("left");
  await expect(tab.said("echo: left")).toBeVisible();
  await expect(tab.panel("Sending")).not.toBeAttached();
  await tab.reload();
  await expect(way(tab)).toHaveText("Steer");
  await tab.accessible();

  await tab.message.fill("/review all");
  await expect(way(tab)).toHaveText("Queue");
  await tab.message.fill("right");
  await tab.message.press("Control+Enter");
  await expect(tab.said("echo: right")).toBeVisible();
  atlas.openGate("end");
  await expect.poll(() => tab.turns()).toEqual(["completed", "completed", "steered", "steered"]);
  await tab.idle();
});

test("after steering, Stop names the running turn and returns nothing to the box", async ({
  tab,
}) => {
  await beginTurn(tab);
  await choose(tab, "Steer");
  await tab.send("left");
  await expect(tab.said("echo: left")).toBeVisible();
  await expect(tab.panel("Sending")).not.toBeAttached();
  expect(await tab.stop()).toBe("aborted");
  await tab.idle();
  expect(await tab.turns()).toEqual(["stopped", "steered"]);
  await expect(tab.message).toHaveValue("");
});

test("an agent that cannot be steered offers the queue and Send now, at any width", async ({
  launch,
  logIn,
}) => {
  const tab = await logIn(await launch(), {
    viewport: { width: 320, height: 700 },
    hasTouch: true,
  });
  await tab.page.evaluate(() => localStorage.setItem("atlas.when_busy", "steer"));
  await tab.start();
  await beginTurn(tab);
  await tab.message.fill("urgent");
  await expect(way(tab)).toHaveText("Queue");
  await expect(tab.button("Attach files")).toBeInViewport({ ratio: 1 });
  await way(tab).click();
  await expect(tab.page.getByRole("menuitemradio")).toHaveText([/^Queue/]);
  await tab.page.getByRole("menuitem", { name: "Send now" }).click();
  await expect.poll(() => tab.turns()).toEqual(["stopped", "completed"]);
});
