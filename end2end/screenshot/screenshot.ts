// The README's picture: the real page, with the scripted agent playing a short task.

import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { SCRIPTED_AGENT } from "../harness/atlas.ts";
import { commitProject, Review } from "../harness/repository.ts";
import { update } from "../harness/script.ts";
import { expect, test } from "../harness/test.ts";

const BEFORE = `use std::time::Duration;

/// Sends a request until it succeeds.
pub async fn send(request: Request) -> Reply {
    loop {
        if let Ok(reply) = request.send().await {
            return reply;
        }
        sleep(Duration::from_millis(100)).await;
    }
}
`;
const AFTER = BEFORE.replace("    loop {", "    let mut pause = FIRST_PAUSE;\n    loop {")
  .replace(
    "Duration::from_millis(100)).await;",
    "pause).await;\n        pause = (pause * 2).min(LONGEST);",
  )
  .replace(
    "/// Sends",
    "const FIRST_PAUSE: Duration = Duration::from_millis(100);\nconst LONGEST: Duration = Duration::from_secs(30);\n\n/// Sends",
  );

const text = (text: string) => ({ type: "content", content: { type: "text", text } });
const call = (kind: string, title: string, fields: object) =>
  update("tool_call", { toolCallId: title, kind, title, status: "completed", ...fields });
const step = (content: string) => ({ content, priority: "medium", status: "completed" });

const TASK = [
  "usage 41000 200000 0.18 USD",
  update("plan", { entries: ["Find the retry loop", "Add a back-off", "Run the tests"].map(step) }),
  call("search", "from_millis", { content: [text("src/retry.rs:9")] }),
  call("read", "Read src/retry.rs", { locations: [{ path: "src/retry.rs" }] }),
  "say `send` waits a fixed 100 ms, so an outage gets ten requests a second from every client.",
  call("edit", "Edit src/retry.rs", {
    content: [{ type: "diff", path: "src/retry.rs", oldText: BEFORE, newText: AFTER }],
  }),
  call("execute", "cargo test retry", { content: [text("test result: ok. 4 passed")] }),
  "say The pause now **doubles after each failure**, up to 30 seconds:\\n\\n```rust\\npause = (pause * 2).min(LONGEST);\\n```\\n\\nThe tests pass. Clients that failed together still retry together, so some jitter would be the next step.",
  "gate .git/edited",
  "end",
  "gate never",
];

const OTHERS: [project: string, title: string, script: string][] = [
  ["website", "Fix the menu on small screens", "say Done."],
  ["website", "Upgrade the image pipeline", "ask"],
  ["", "Explain the cache's eviction", "say Done."],
  ["", "Port the parser's tests", "gate never"],
];

test("screenshot", async ({ launch, logIn }) => {
  const atlas = await launch({
    flags: { "--host": "desk" },
    config: {
      "agents.agent.command": SCRIPTED_AGENT,
      "agents.agent.args": [
        "--state",
        test.info().outputPath(),
        "--before",
        "session/prompt",
        TASK.join("\n"),
      ],
    },
  });
  mkdirSync(join(atlas.project, "website"));
  atlas.write("src/retry.rs", BEFORE);
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  const create = (agent: string, cwd: string) =>
    tab.call<{ id: string }>("create_conversation", { conversation: undefined, agent, cwd });

  for (const [project, title, text] of OTHERS) {
    const conversation = (await create("scripted", join(atlas.project, project))).id;
    await tab.call("rename", { conversation, title });
    await tab.call("prompt", { conversation, turn: randomUUID(), text });
  }
  await tab.goto(`${atlas.url}/c/${(await create("agent", atlas.project)).id}`);
  await tab.send("Retries hammer the API during an outage. Add an exponential back-off.");
  await tab.call("rename", { title: "Back off between retries" });
  await expect(tab.log).toContainText("jitter");
  atlas.write("src/retry.rs", AFTER);
  atlas.openGate(".git/edited");
  await tab.idle();
  const review = new Review(tab);
  await review.open();
  await expect(review.file("src/retry.rs")).toContainText("LONGEST");
  await tab.message.focus();
  await tab.page.screenshot({ path: join(import.meta.dirname, "../../docs/screenshot.png") });
});
