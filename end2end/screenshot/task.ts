// The task in the pictures: a file before and after an edit, and the scripts that the agent plays.

import { request, update } from "../harness/script.ts";

export const BEFORE = `use std::time::Duration;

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
export const AFTER = BEFORE.replace("    loop {", "    let mut pause = FIRST_PAUSE;\n    loop {")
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

/** Waits at its end for the file `.git/edited`. */
export const TASK = [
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

const COMMAND = "cargo test --workspace";

/** Ends with a permission request that stays open. */
export const QUESTION = [
  "usage 38000 200000 0.16 USD",
  call("read", "Read src/retry.rs", { locations: [{ path: "src/retry.rs" }] }),
  "say Other code may rely on the fixed pause, so I will run the tests first.",
  request("tests", "session/request_permission", {
    toolCall: {
      toolCallId: "tests",
      kind: "execute",
      title: COMMAND,
      rawInput: { command: COMMAND },
    },
    options: [
      { optionId: "yes", name: "Allow once", kind: "allow_once" },
      { optionId: "always", name: "Always allow", kind: "allow_always" },
      { optionId: "no", name: "Reject", kind: "reject_once" },
    ],
  }),
  "gate never",
];
