// The cards of the agents that speak version 2 of ACP, with the real agents and a stand-in model.

import { join } from "node:path";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const call = (tool: string, input: object) => `CALL ${tool} ${JSON.stringify(input)}`;
const request = (tab: Tab) => tab.log.locator(".request");

/** Presses a button of the open request, once the page takes answers. */
async function answer(tab: Tab, name: string | RegExp): Promise<void> {
  await expect(request(tab)).toBeVisible();
  await expect(tab.page.locator(".reader")).not.toHaveClass(/click-guard/);
  await request(tab).getByRole("button", { name }).first().click();
}

/** Waits until the conversation has had this many turns, all of which are over. */
async function ended(tab: Tab, turns: number): Promise<void> {
  await expect(tab.log.locator(".took")).toHaveCount(turns);
  await tab.idle();
}

test("Claude's edit, question, subagent, plan and background command", async ({
  launch,
  logIn,
}) => {
  const atlas = await launch({ offers: "claude" });
  const tab = await logIn(atlas);
  await tab.start();

  await tab.send(call("Write", { file_path: join(atlas.project, "a.txt"), content: "one\n" }));
  await expect(request(tab).locator("ins")).toHaveText("+one");
  await answer(tab, /^Yes/);
  await ended(tab, 1);

  const question = (header: string, preview?: string) => ({
    header,
    question: `Which ${header}?`,
    multiSelect: false,
    options: ["New", "Old"].map((age) => ({
      label: `${age} ${header}`,
      description: age,
      preview,
    })),
  });
  const questions = [question("layout", "+---+\n| a |\n+---+"), question("theme")];
  await tab.send(call("AskUserQuestion", { questions }));
  await expect(request(tab).locator(".preview").first()).toContainText("| a |");
  await request(tab).getByLabel("New layout").check();
  await request(tab).getByLabel("Old theme").check();
  await answer(tab, "Submit");
  await expect(tab.log.locator(".answered .verdict")).toHaveText("New layout · Old theme");
  await ended(tab, 2);

  const task = { description: "List files", prompt: "RUN touch b; ls", run_in_background: false };
  await tab.send(call("Agent", task));
  await expect(request(tab)).toContainText("Asked by the subagent List files");
  const subagent = tab.log.locator(".subagent");
  await subagent.locator("> summary").click();
  await answer(tab, /^Yes/);
  await expect(subagent.locator(".said")).toContainText("a.txt");
  await ended(tab, 3);
  await tab.accessible();

  await tab.send(call("Bash", { command: "touch c; sleep 600", run_in_background: true }));
  await answer(tab, /^Yes/);
  await expect(tab.log.locator("summary", { hasText: "sleep 600" })).toContainText(
    "Went to the background",
  );
  await ended(tab, 4);

  await tab.page.getByRole("button", { name: /^Mode: / }).click();
  await tab.page.getByRole("menuitemradio", { name: /^plan/i }).click();
  await tab.send(call("ExitPlanMode", { plan: "# The steps\n\n1. **Test** it" }));
  const heading = tab.log.getByRole("heading", { name: "The steps" });
  await expect(request(tab)).toContainText("Test it");
  await expect(heading).toHaveCount(1);
  await answer(tab, /^Yes, manually/);
  await ended(tab, 5);
  await expect(tab.log.locator(".plan")).toContainText("Test it");
  await expect(heading).toHaveCount(1);
});

test("Codex's edit, output, stopped command and failure", async ({ launch, logIn }) => {
  const tab = await logIn(await launch({ offers: "codex" }));
  await tab.start();

  const patch = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch";
  await tab.send(call("exec_command", { cmd: `apply_patch <<EOF\n${patch}\nEOF` }));
  await expect(request(tab).locator("ins")).toHaveText("+one");
  await answer(tab, /^Yes, proceed/);
  await ended(tab, 1);

  // Codex drops a command's first output, and goes on without a command that takes long.
  await tab.send("RUN while sleep 0.1; do echo PASS; done THEN STREAM 600 1");
  await answer(tab, /^Yes, proceed/);
  const command = tab.log.locator(".tool", { hasText: "echo PASS" });
  await expect(command.locator(".output")).toContainText("PASS\n".repeat(5));
  await tab.stop();
  await expect(command.locator("summary")).toContainText("Stopped");
  await ended(tab, 2);

  await tab.send("REFUSE 500");
  await expect(tab.log.locator('[data-state="failed"]')).toContainText("high demand");
  await expect(tab.log.getByText("high demand")).toHaveCount(1);
  await tab.send("REFUSE 400");
  await expect(tab.log.locator('[data-state="failed"]').last()).toContainText("it was told to");
  await expect(tab.log.getByText("it was told to")).toHaveCount(1);
});
