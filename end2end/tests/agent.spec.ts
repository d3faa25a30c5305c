// What the page shows of the agent's process, and does about it.

import { existsSync } from "node:fs";
import { expect, test } from "../harness/test.ts";

test("a new conversation's agent starts at once, and an old one's at a keystroke", async ({
  tab,
  atlas,
}) => {
  const methods = () => atlas.received().map((message) => message.method);
  await expect.poll(methods).toEqual(["initialize", "session/new"]);
  await tab.send("say before", "exit 1");
  await expect(tab.button("Retry")).toBeVisible();

  const resumes: string[] = [];
  tab.page.on("request", (sent) => sent.url().endsWith("/resume") && resumes.push(sent.url()));
  await tab.reload();
  await expect(tab.button("Model: Small")).toBeVisible();
  await tab.message.click();
  // A round trip later, a request that the click made would have been seen.
  await tab.turns();
  expect([resumes, methods().slice(3)]).toEqual([[], []]);

  await tab.message.press("h");
  await expect.poll(() => methods().slice(3)).toEqual(["initialize", "session/resume"]);
  await expect.poll(() => resumes).not.toEqual([]);
  await tab.message.pressSequentially("ello\n");
  await expect(tab.said("echo: hello")).toBeVisible();
});

test("background commands are listed, and can be ended", async ({ tab, atlas }) => {
  await tab.send("background echo $$ > server; exec sleep 3000", "gate server");
  await expect.poll(() => atlas.read("server")).toContain("\n");
  await expect(tab.panel("In the background")).toContainText("sleep 3000");
  const server = `/proc/${atlas.read("server").trim()}/cwd`;
  expect(existsSync(server)).toBe(true);
  await tab.button("End all").click();
  await expect(tab.panel("In the background")).toBeHidden();
  expect(existsSync(server)).toBe(false);
});

test("a prompt waits visibly for room", async ({ launch, logIn }) => {
  const atlas = await launch({ config: { max_agents: 1 } });
  const tab = await logIn(atlas);
  await tab.start();
  await tab.send("words 1", "gate end");
  await tab.words(1);
  await tab.startAnother();
  await tab.send("my turn");
  await expect(tab.page.getByText("Waiting for room")).toBeVisible();
  atlas.openGate("end");
  await expect(tab.said("echo: my turn")).toBeVisible();
  await expect(tab.page.getByText("Waiting for room")).toBeHidden();
});

test("lost context is said once, and one press goes on afresh @ipad", async ({
  launch,
  logIn,
  provoked,
}) => {
  provoked.push(/status of (409|503)/);
  const tab = await logIn(await launch({ scriptedFlags: ["--resume", "none"] }));
  await tab.start();
  await tab.send("say before", "exit 1");
  await expect(tab.button("Retry")).toBeVisible();
  await tab.call("prompt", { turn: crypto.randomUUID(), text: "recall" });
  await expect(tab.button("Start afresh and retry")).toBeVisible();
  await expect(tab.page.getByText("lost its context")).toHaveCount(1);
  await tab.accessible();
  await tab.button("Start afresh and retry").click();
  await expect(tab.said("recall: []")).toBeVisible();
  await expect(tab.said("before")).toBeVisible();
  await expect(tab.log).toContainText("which is told the recent transcript");

  await tab.send("exit 1");
  await expect(tab.button("Retry")).toBeVisible();
  await tab.message.fill("something else");
  await tab.button("Start afresh and send").click();
  await expect(tab.said("echo: something else")).toBeVisible();
  await expect(tab.alert).toBeHidden();
});
