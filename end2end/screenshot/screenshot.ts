// The manual's pictures: the real page, with the scripted agent playing a short task.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { type Atlas, type Options, SCRIPTED_AGENT } from "../harness/atlas.ts";
import { commitProject, Review } from "../harness/repository.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";
import { AFTER, BEFORE, QUESTION, TASK } from "./task.ts";

const PROMPT = "Retries hammer the API during an outage. Add an exponential back-off.";

const OTHERS: [project: string, title: string, script: string][] = [
  ["website", "Fix the menu on small screens", "say Done."],
  ["website", "Upgrade the image pipeline", "ask"],
  ["", "Explain the cache's eviction", "say Done."],
  ["", "Port the parser's tests", "gate never"],
];

async function save(subject: Page | Locator, name: string): Promise<void> {
  const path = join(import.meta.dirname, `../../docs/images/${name}.png`);
  await subject.screenshot({ path, animations: "disabled" });
}

/** An instance with an agent named `agent`, which plays this script for any prompt. */
function playing(script: string[]): Options {
  const state = ["--state", test.info().outputPath()];
  return {
    flags: { "--host": "desk" },
    config: {
      "agents.agent.command": SCRIPTED_AGENT,
      "agents.agent.args": [...state, "--before", "session/prompt", script.join("\n")],
    },
  };
}

/** Opens a new conversation with that agent, and sends the prompt. */
async function begin(atlas: Atlas, tab: Tab): Promise<void> {
  const body = { conversation: undefined, agent: "agent", cwd: atlas.project };
  const { id } = await tab.call<{ id: string }>("create_conversation", body);
  await tab.goto(`${atlas.url}/c/${id}`);
  await tab.send(PROMPT);
  await tab.call("rename", { title: "Back off between retries" });
}

/** Makes the project a repository, and edits its file during the turn that plays `TASK`. */
async function completeTask(atlas: Atlas, tab: Tab): Promise<void> {
  atlas.write("src/retry.rs", BEFORE);
  commitProject(atlas, "");
  await begin(atlas, tab);
  await expect(tab.log).toContainText("jitter");
  atlas.write("src/retry.rs", AFTER);
  atlas.openGate(".git/edited");
  await tab.idle();
}

test("start", async ({ launch, logIn }) => {
  // The agents are only listed, and never started.
  const agents = ["claude", "codex", "opencode"];
  const config = Object.fromEntries(agents.map((it) => [`agents.${it}.command`, SCRIPTED_AGENT]));
  const atlas = await launch({ offers: "demo", config });
  const tab = await logIn(atlas, { viewport: { width: 900, height: 540 } });
  await expect(tab.button("Start conversation")).toBeEnabled();
  // The scratch folder has a random name.
  await tab.page.getByLabel("Folder", { exact: true }).evaluate((field: HTMLInputElement) => {
    field.value = "/home/me/code/project";
  });
  await save(tab.page, "start");
});

test("overview", async ({ launch, logIn }) => {
  const atlas = await launch(playing(TASK));
  mkdirSync(join(atlas.project, "website"));
  const tab = await logIn(atlas);
  for (const [project, title, script] of OTHERS) {
    await tab.create(join(atlas.project, project), title, script);
  }
  await completeTask(atlas, tab);
  const review = new Review(tab);
  await review.open();
  await expect(review.file("src/retry.rs")).toContainText("LONGEST");
  await tab.message.focus();
  await save(tab.page, "overview");
});

test("undo", async ({ launch, logIn }) => {
  const atlas = await launch(playing(TASK));
  const tab = await logIn(atlas);
  await completeTask(atlas, tab);
  await tab.log.getByRole("button", { name: "Undo…" }).click();
  const dialog = new Review(tab).dialog("Undo these changes?");
  await dialog.getByText("retry.rs").click();
  await expect(dialog).toContainText("LONGEST");
  await save(dialog, "undo");
});

test("permission", async ({ launch, logIn }) => {
  const atlas = await launch(playing(QUESTION));
  const tab = await logIn(atlas, { viewport: { width: 760, height: 620 } });
  await begin(atlas, tab);
  await expect(tab.button("Allow once")).toBeVisible();
  await tab.send("Then add some jitter.");
  await expect(tab.panel("Queued")).toContainText("jitter");
  await save(tab.page, "permission");
});

test("pair", async ({ launch, device }) => {
  // The address is only shown. The browser stays on the one where Atlas listens.
  const shown = "http://192.168.1.20:7420";
  const atlas = await launch({ flags: { "--public-url": shown } });
  const tab = await device();
  await tab.goto((await atlas.run("login-link")).replace(shown, atlas.url));
  await tab.command("Pair a device");
  const dialog = tab.page.getByRole("dialog", { name: "Pair a device" });
  await expect(dialog.getByRole("img", { name: "QR code" })).toBeVisible();
  await save(dialog, "pair");
});
