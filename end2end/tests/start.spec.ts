// Starting a conversation, and finding it again in the list.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../harness/test.ts";

test("without an agent, the page says how to install one and offers the demo", async ({
  launch,
  logIn,
}) => {
  const tab = await logIn(await launch({ offers: "demo" }));
  await expect(tab.page.getByText("No agent is installed")).toBeVisible();
  await expect(tab.page.getByRole("radio", { name: "Demo" })).toBeChecked();
  await tab.start();
  await tab.send("Hello");
  await tab.log.getByRole("button", { name: "Allow" }).first().click();
  await expect.poll(() => tab.turns()).toEqual(["completed"]);
  await expect(tab.log).toContainText("demo");
});

test("folders are picked inside the projects, and group the list @ipad", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 40[034]/);
  for (const folder of ["shop/api", "blog"])
    mkdirSync(join(atlas.project, folder), { recursive: true });
  const tab = await logIn(atlas);
  const folder = tab.page.getByRole("textbox", { name: "Folder" });
  await expect(tab.page.getByText("No agent is installed")).toBeHidden();

  const browse = tab.page.getByRole("group", { name: "Browse" });
  await folder.fill(atlas.folder);
  await folder.blur();
  await expect(browse).toContainText(atlas.project);
  await tab.button("Start conversation").click();
  await expect(tab.alert).toContainText("project");
  await expect(tab.alert).toBeInViewport();

  const step = (name: string) => browse.getByRole("button", { name, exact: true }).click();
  for (const name of [atlas.project, "shop", "api"]) await step(name);
  await tab.start();
  await tab.showList();
  await expect(tab.row("Untitled")).toBeVisible();
  await tab.page.getByRole("link", { name: "New conversation" }).click();
  await expect(folder).toHaveValue(join(atlas.project, "shop/api"));
  for (const name of ["Up to shop", "Up to project", "blog"]) await step(name);
  await tab.start();
  await tab.send("gate never");

  await tab.showList();
  await expect(tab.list.getByRole("heading")).toHaveText(["blog", "api"]);
  await expect(tab.list.getByRole("link")).toHaveText([/gate never.*Running/, /Untitled/]);
  await expect(tab.page).toHaveTitle("gate never · Atlas");
});

test("a recent project is one press away in the list, and two in the form @ipad", async ({
  atlas,
  logIn,
}) => {
  mkdirSync(join(atlas.project, "blog"));
  const tab = await logIn(atlas);
  await tab.button("blog").click();
  await tab.start();
  await tab.send("first");
  await expect(tab.said("echo: first")).toBeVisible();
  const first = tab.conversation;

  for (const _ of ["a new one", "the same unused one"]) {
    await tab.showList();
    await expect(tab.row("first")).toBeVisible();
    await tab.button("Start a conversation in blog").click();
    await expect(tab.page.getByText("Tell scripted what to do in blog")).toBeVisible();
    await tab.showList();
    await expect(tab.list.getByRole("link")).toHaveText([/Untitled/, /first/]);
  }
  expect(tab.conversation).not.toBe(first);

  await tab.page.getByRole("link", { name: "New conversation" }).click();
  const projects = tab.page.getByRole("group", { name: "Projects" }).getByRole("button");
  await expect(projects).toHaveText(["blog", "project"]);
  await tab.accessible();
  await projects.last().click();
  await tab.start();
  await expect(tab.page.getByText("what to do in project")).toBeVisible();
});

test("an agent that is not installed is marked, and not proposed @ipad", async ({
  launch,
  logIn,
}) => {
  const tab = await logIn(await launch({ config: { "agents.absent.command": "no-such-agent" } }));
  await expect(tab.page.getByRole("radio", { name: "scripted" })).toBeChecked();
  await expect(tab.alert).toBeHidden();
  await expect(tab.page.getByRole("group", { name: "Browse" })).toContainText("no folders");
  await tab.page.getByRole("radio", { name: "absent (not found)" }).check();
  await expect(tab.alert).toContainText("did not find the command of absent");
  await tab.accessible();
});

test("the form stops asking for the hosts until someone is there again", async ({
  atlas,
  logIn,
}) => {
  const tab = await logIn(atlas);
  // The form's pause between two refreshes ends at once, and is counted.
  await tab.page.addInitScript(() => {
    const wait = window.setTimeout;
    const hurried = (then: () => void, millis?: number) => {
      if (millis === 5000) sessionStorage.pauses = Number(sessionStorage.pauses ?? 0) + 1;
      return wait(then, millis === 5000 ? 10 : millis);
    };
    Object.assign(window, { setTimeout: hurried });
  });
  await tab.page.goto(`${atlas.url}/healthz`);
  let asked = 0;
  tab.page.on("request", (request) => {
    if (request.url().endsWith("/api/hosts")) asked++;
  });
  await tab.goto(atlas.url);
  await tab.page.waitForFunction(() => Number(sessionStorage.pauses) > 40);
  expect(asked).toBeLessThanOrEqual(13);
  await tab.page.getByRole("textbox", { name: "Folder" }).hover();
  await expect.poll(() => asked).toBeGreaterThan(20);
});
