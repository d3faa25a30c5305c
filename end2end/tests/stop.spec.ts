// The page tells the truth about Stop, whatever becomes of the request, its reply and the feed.

import { randomUUID } from "node:crypto";
import type { Route } from "@playwright/test";
import { intercept } from "../harness/requests.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

async function runUntilGate(tab: Tab, gate: string): Promise<void> {
  await tab.send(`say at ${gate}`, `gate ${gate}`);
  await expect(tab.said(`at ${gate}`)).toBeVisible();
}

test("the button reacts before the reply, and the transcript says Stopped", async ({ tab }) => {
  await runUntilGate(tab, "never");
  const nextStop = await intercept(tab, "**/api/stop");
  await tab.button("Stop").click();
  await expect(tab.button("Stopping…")).toBeVisible();
  await (await nextStop()).continue();
  await tab.idle();
  await expect(tab.log).toContainText("Stopped");
  await expect(tab.page.getByText("Stopped", { exact: true })).toHaveCount(1);
  await expect(tab.alert).toBeHidden();
});

const doubts: Record<string, (route: Route) => Promise<void>> = {
  "an unconfirmed reply": (route) =>
    route.fulfill({ json: { outcome: "unconfirmed", running: null } }),
  "an unreadable reply": (route) => route.fulfill({ body: "<html>Log in to the Wi-Fi</html>" }),
  "a cut connection": (route) => route.abort(),
};
for (const [doubt, answer] of Object.entries(doubts)) {
  test(`${doubt} warns and keeps trying`, async ({ tab, provoked }) => {
    provoked.push(/ERR_FAILED/);
    await runUntilGate(tab, "never");
    const nextStop = await intercept(tab, "**/api/stop");
    await tab.button("Stop").click();
    await answer(await nextStop());
    await expect(tab.alert).toContainText("may still be running");
    await (await nextStop()).continue();
    await expect(tab.log).toContainText("Stopped");
    await expect(tab.alert).toBeHidden();
  });
}

test("no reply at all warns, until the turn ends by itself", async ({ tab, atlas }) => {
  await tab.page.clock.install();
  await runUntilGate(tab, "end");
  const nextStop = await intercept(tab, "**/api/stop");
  await tab.button("Stop").click();
  await nextStop();
  await tab.page.clock.fastForward("00:15");
  await expect(tab.alert).toContainText("may still be running");
  atlas.openGate("end");
  await expect(tab.alert).toBeHidden();
  await tab.idle();
});

test("not_found is silent", async ({ tab, atlas }) => {
  await runUntilGate(tab, "end");
  const feed = await tab.interceptFeed();
  feed.hold();
  atlas.openGate("end");
  await expect.poll(() => tab.turns()).toEqual(["completed"]);
  expect(await tab.stop()).toBe("not_found");
  await expect(tab.button("Stopping…")).toBeHidden();
  await expect(tab.alert).toBeHidden();
  feed.release();
  await tab.idle();
  await expect(tab.page.getByText("Stopped")).toBeHidden();
});

test("a stale Stop spares the newer turn, and says that it runs", async ({ tab, atlas }) => {
  await runUntilGate(tab, "end");
  const feed = await tab.interceptFeed();
  feed.hold();
  atlas.openGate("end");
  await tab.call("prompt", { turn: randomUUID(), text: "gate never" });
  await expect.poll(() => tab.turns()).toEqual(["completed", "running"]);

  expect(await tab.stop()).toBe("not_found");
  await expect(tab.alert).toContainText("a newer one is running");
  expect(await tab.turns()).toEqual(["completed", "running"]);
  expect(await tab.stop()).toBe("aborted");
  expect(await tab.turns()).toEqual(["completed", "stopped"]);
  await expect(tab.alert).toBeHidden();
});

test("a late reply about one turn leaves the next alone", async ({ tab, atlas }) => {
  await runUntilGate(tab, "never");
  const nextStop = await intercept(tab, "**/api/stop");
  await tab.button("Stop").click();
  const late = await nextStop();
  await late.fetch();
  await tab.idle();
  await tab.send("words 1", "gate later", "words 1", "gate never");
  await tab.words(1);

  await late.fulfill({ json: { outcome: "unconfirmed", running: null } });
  atlas.openGate("later");
  await tab.words(2);
  await expect(tab.button("Stop")).toBeEnabled();
  await expect(tab.alert).toBeHidden();
});

test("Stop names a turn that the feed has not shown yet", async ({ tab }) => {
  const feed = await tab.interceptFeed();
  feed.hold();
  await tab.send("gate never");
  await expect.poll(() => tab.turns()).toEqual(["running"]);
  expect(await tab.stop()).toBe("aborted");
  await expect(tab.page.getByText("Stopped", { exact: true })).toBeVisible();
  expect(await tab.turns()).toEqual(["stopped"]);
});

test("a Stop that overtakes its prompt keeps it from running, and keeps the text", async ({
  tab,
  atlas,
}) => {
  const nextPrompt = await intercept(tab, "**/api/prompt");
  await tab.send("too hasty");
  const prompt = await nextPrompt();
  expect(await tab.stop()).toBe("aborted");
  expect(await (await prompt.fetch()).json()).toMatchObject({ state: "stopped" });
  await expect(tab.page.getByText("Stopped", { exact: true })).toBeVisible();
  await expect(tab.message).toHaveValue("too hasty");
  expect(atlas.prompts()).toEqual([]);
});

test("after a switch, Stop names the turn on screen", async ({ tab }) => {
  await runUntilGate(tab, "first");
  await tab.startAnother();
  await runUntilGate(tab, "second");
  await tab.open(/first/);
  expect(await tab.stop()).toBe("aborted");
  await tab.showList();
  await expect(tab.list.getByRole("link", { name: "Running" })).toHaveText([/second/]);
});
