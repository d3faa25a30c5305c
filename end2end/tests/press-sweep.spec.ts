// Every button on every screen, double-tapped over a link with 200 ms of delay.

import { SCRIPTED_AGENT } from "../harness/atlas.ts";
import { commitProject, sh } from "../harness/repository.ts";
import { type Screen, Sweep } from "../harness/sweep.ts";
import type { Tab } from "../harness/tab.ts";
import { test as base, expect } from "../harness/test.ts";

const test = base.extend<{ sweep: (screen: Screen, effects: string) => Promise<void> }>({
  tab: async ({ device }, use) => use(await device({ hasTouch: true })),

  // It fails unless the double taps made each of `effects`, so it cannot pass by pressing nothing.
  sweep: ({ tab, link, provoked }, use, info) =>
    use(async (screen, effects) => {
      provoked.push(/status of 4\d\d/, /WebSocket connection .* failed/);
      const sweep = await Sweep.run(tab, link, screen);
      await info.attach("buttons", { body: sweep.pressed.join("\n") });
      expect([...sweep.effects]).toEqual(expect.arrayContaining(effects.split(" ")));
    }),
});

test.use({
  instance: {
    scriptedFlags: ["--offers", "fork,list"],
    config: {
      "agents.second.command": SCRIPTED_AGENT,
      "agents.second.args": ["--state", "../second"],
    },
  },
});

/** Makes a conversation in place of all others, queues the prompts, and gives its address. */
async function only(tab: Tab, project: string, ...prompts: string[]): Promise<string> {
  const call = async (name: string, data: object) =>
    (
      await tab.page.request.post(new URL(`/api/${name}`, tab.page.url()).href, {
        data,
        headers: { origin: new URL(tab.page.url()).origin },
      })
    ).json();
  const { conversations } = await call("conversations", {});
  for (const { id } of conversations) await call("delete", { conversation: id });
  const { id: conversation } = await call("create_conversation", {
    agent: "scripted",
    cwd: project,
  });
  await call("rename", { conversation, title: "Work" });
  for (const text of prompts)
    await call("prompt", { conversation, turn: crypto.randomUUID(), text });
  return `/c/${conversation}`;
}

test("double taps: the start page, the list, the settings and the devices", async ({
  tab,
  atlas,
  sweep,
  logIn,
}) => {
  atlas.write("blog/post.md");
  await (await logIn(atlas)).page.close();
  const screen = {
    within: "body",
    arrange: () => only(tab, atlas.project, "hello").then(() => "/"),
    shown: () => expect(tab.button("blog")).toBeVisible(),
  };
  await sweep(
    screen,
    "create_conversation rename pin archive delete pair create_token revoke log_out",
  );
});

test("double taps: a turn that asks, with a queue, a draft and background work", async ({
  tab,
  atlas,
  sweep,
}) => {
  const prompts = ["detach exec sleep 3000", "usage 1 10\nask make\ngate never", "apples", "pears"];
  const screen = {
    within: ".conversation",
    arrange: () => only(tab, atlas.project, ...prompts),
    async shown() {
      for (const name of ["Allow once", "End", "Mode: Default"]) {
        await expect(tab.button(name)).toBeVisible();
      }
      await expect(tab.button("Withdraw")).toHaveCount(2);
      await tab.message.fill("a draft");
    },
  };
  await sweep(screen, "answer send_now edit_prompt withdraw end_task configure prompt stop");
});

test("double taps: a form", async ({ tab, atlas, sweep }) => {
  const schema = { type: "object", properties: { name: { type: "string" } } };
  const screen = {
    within: ".request",
    arrange: () => only(tab, atlas.project, `form ${JSON.stringify(schema)}`),
    shown: () => expect(tab.button("Submit")).toBeVisible(),
  };
  await sweep(screen, "answer_form");
});

test("double taps: a turn that failed, and the header", async ({ tab, atlas, sweep }) => {
  commitProject(atlas, "");
  const prompt = "run echo more >> notes.txt\nfail -32603 Overloaded";
  const screen = {
    within: "main > .bar, .log, .tray",
    arrange: () => only(tab, atlas.project, prompt),
    async shown() {
      await expect(tab.button("Retry")).toBeVisible();
      await expect(tab.log.getByRole("button", { name: /^Undo/ })).toBeVisible();
    },
  };
  await sweep(screen, "prompt rename delete undo fork hand_over");
});

test("double taps: the side pane", async ({ tab, atlas, sweep }) => {
  commitProject(atlas, "seq 9 > notes.txt");
  sh(atlas.project, "git init -q --bare ../remote; git remote add origin ../remote");
  const screen = {
    within: ".pane",
    arrange: async () =>
      `${await only(tab, atlas.project, "run echo more >> notes.txt")}?pane=changes`,
    shown: () => expect(tab.page.getByRole("button", { name: /^Comment on added/ })).toBeVisible(),
  };
  await sweep(screen, "commit push");
});
