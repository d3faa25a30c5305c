// The message box and its controls, with real agents and a stand-in model.

import { choose, picture } from "../harness/files.ts";
import { expect, test } from "../harness/test.ts";

const AGENTS = [
  // omp answers this command itself. opencode turns its own into a long prompt, which is echoed.
  { offers: "omp", mode: "Default", command: "model", answer: /test\/fallback/ },
  { offers: "opencode", mode: "build", command: "init", answer: /AGENTS\.md/ },
] as const;

for (const { offers, mode, command, answer } of AGENTS) {
  test(`a model, a command, a mode and an image reach ${offers}`, async ({ launch, logIn }) => {
    const tab = await logIn(await launch({ offers }));
    await tab.start();
    const select = async (control: RegExp, choice: RegExp) => {
      await tab.page.getByRole("button", { name: control }).click();
      await tab.page.getByRole("menuitemradio", { name: choice }).click();
    };
    await expect(tab.button(`Mode: ${mode}`)).toBeVisible();

    await select(/^Model: .*primary/, /fallback/);
    await tab.send("MODEL");
    await expect(tab.log).toContainText("model: fallback");
    await tab.idle();

    await tab.message.pressSequentially(`/${command.slice(0, -1)}`);
    await tab.page.getByRole("option", { name: new RegExp(`^/${command}\\b`) }).click();
    await tab.button("Send").click();
    await expect(tab.log.locator(".answer").last()).toContainText(answer);
    await tab.idle();

    await select(/^Mode: /, /^plan/i);
    await select(/^Model: .*fallback/, /primary/);
    await choose(tab, await picture(tab, "shot.png", 300, 300));
    await tab.send("IMAGES");
    await expect(tab.log).toContainText(/images: \[image\/\w+\]/);
    await expect.poll(() => tab.turns()).toEqual(Array(3).fill("completed"));
    await tab.reload();
    await expect(tab.page.getByRole("button", { name: /^Mode: plan/i })).toBeVisible();
  });
}
