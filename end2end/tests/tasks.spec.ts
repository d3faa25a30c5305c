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

test("Claude's command is read as it prints, and its wake-up has the reader's time", async ({
  launch,
  logIn,
}) => {
  const atlas = await launch({ offers: "claude" });
  const timeZone = "Asia/Kathmandu";
  const tab = await logIn(atlas, { timezoneId: timeZone });
  await tab.start();
  const command =
    "echo one-$((1)); until [ -e go ]; do sleep 0.1; done; echo two-$((2)); sleep 600";
  const wakeUp = { delaySeconds: 1800, reason: "Look at the build", prompt: "Look again" };
  await tab.send(
    `CALL Bash ${JSON.stringify({ command, run_in_background: true })} THEN ` +
      `CALL ScheduleWakeup ${JSON.stringify(wakeUp)}`,
  );
  await tab.log
    .getByRole("button", { name: /^(Yes|Allow)/ })
    .first()
    .click();
  await expect(rows(tab)).toHaveCount(2);
  await tab.idle();
  const { tasks } = await tab.call<{ tasks: { due_at: number }[] }>("conversation", {});
  const due = new Date(tasks[1]?.due_at ?? 0);
  const time = due.toLocaleString("en-US", { timeStyle: "short", timeZone }).slice(0, -3);
  await expect(rows(tab)).toContainText([command, time]);

  await rows(tab).first().getByRole("button", { name: "Read" }).click();
  const output = tab.page.getByRole("region", { name: "Output" });
  await expect(output).toContainText("one-1");
  atlas.openGate("go");
  await expect(output).toContainText("two-2");
  await tab.accessible();
  await tab.button("Close").click();

  await tab.button("Ask to end").click();
  await expect(tab.log).toContainText("echo: Cancel your wake-up");
  await tab.button("End").click();
  await expect(rows(tab)).toHaveText([/Wakes up at/]);
});
