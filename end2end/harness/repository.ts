// A git repository in an instance's project, and the page's view of its changes.

import { execFileSync } from "node:child_process";
import { expect, type Locator } from "@playwright/test";
import type { Atlas } from "./atlas.ts";
import type { Tab } from "./tab.ts";

/** Runs a script that must succeed, and gives what it printed. */
export function sh(folder: string, script: string): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("sh", ["-ec", script], { cwd: folder, env, encoding: "utf8" }).trim();
}

/** Makes the project a repository, with one commit of what the script makes. */
export function commitProject(atlas: Atlas, script: string): void {
  const init = "git init -qb main; git config user.name Tess; git config user.email t@example.org";
  sh(atlas.project, `${init}\n${script}\ngit add -A; git commit -q --allow-empty -m first`);
}

export class Review {
  readonly pane: Locator;
  readonly scope: Locator;
  readonly comment: Locator;

  constructor(readonly tab: Tab) {
    this.pane = tab.page.getByRole("tabpanel", { name: "Changes" });
    this.scope = this.pane.getByRole("combobox", { name: "Changes to show" });
    this.comment = this.pane.getByRole("textbox", { name: "Comment" });
  }

  async open(): Promise<void> {
    await this.tab.command("Review changes");
    await expect(this.pane).toBeVisible();
  }

  async close(): Promise<void> {
    await this.tab.button("Close the pane").click();
    await expect(this.pane).toBeHidden();
  }

  file(path: string): Locator {
    return this.pane.locator(`[data-file="${path}"]`);
  }

  /** `which` is such as `added line 3`. */
  line(path: string, which: string): Locator {
    return this.file(path).getByRole("button", { name: `Comment on ${which}`, exact: true });
  }

  dialog(name: string): Locator {
    return this.tab.page.getByRole("dialog", { name, exact: true });
  }

  /** Has the scripted agent run a line of shell, and waits for the turn's end. */
  async work(command: string): Promise<void> {
    const before = await this.tab.turns();
    await this.tab.send(`run ${command}`);
    await expect.poll(() => this.tab.turns()).toEqual([...before, "completed"]);
  }
}
