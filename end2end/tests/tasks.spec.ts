// Background work: listed, read and ended piece by piece.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const rows = (tab: Tab) => tab.panel("In the background").getByRole("listitem");

test("a double tap on End during a turn ends one command @ipad", async ({ tab }) => {
  await tab.send("detach exec sleep 3001", "detach exec sleep 3002");
  await expect(rows(tab)).toHaveCount(2);
  await tab.send("say busy", "gate end");
  await expect(tab.said("busy")).toBeVisible();
  await expect(tab.button("End all")).toBeHidden();
  await tab.accessible();
  await rows(tab).filter({ hasText: "sleep 3002" }).getByRole("button", { name: "End" }).dblclick();
  await expect(rows(tab)).toHaveText([/sleep 3001/]);
  await expect(tab.button("End")).toBeEnabled();
  expect(await tab.turns()).toEqual(["completed", "running"]);
});

test("a prompt that waits for room offers to end what holds a slot", async ({ launch, logIn }) => {
  const tab = await logIn(await launch({ config: { max_agents: 1 } }));
  await tab.start();
  await tab.call("rename", { title: "The build" });
  await tab.send("daemon exec sleep 3000");
  await expect(rows(tab)).toHaveCount(1);
  await tab.startAnother();
  await tab.send("my turn");
  const holders = tab.page.getByRole("region", { name: "Awake only for background work" });
  await expect(holders.getByRole("listitem")).toHaveText([/The build.*sleep 3000/]);
  await tab.accessible();
  await tab.button("End its work…").click();
  await tab.button("End").click();
  await expect(tab.said("echo: my turn")).toBeVisible();
  await expect(holders).toBeHidden();
});
