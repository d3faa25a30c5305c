// A plugin for `opencode acp`, which leaves its subagents out of ACP: their work does not show, and
// one that needs a permission waits for ever. This speaks ACP for them, and reports retries and plans.

import { StringDecoder } from "node:string_decoder";

type Input = Record<string, unknown>;
type Part = { id: string; sessionID: string; messageID: string } & (
  | { type: "text" | "reasoning"; text: string }
  | { type: "tool"; tool: string; callID: string; state: ToolState }
  | { type: "step-start" | "step-finish" }
);
type ToolState = {
  status: "pending" | "running" | "completed" | "error";
  input: Input;
  title?: string;
  output?: string;
  error?: string;
  metadata?: { sessionId?: string; exit?: number };
};
type Question = {
  id: string;
  sessionID: string;
  permission: string;
  patterns: string[];
  metadata: Input & { filepath?: string; diff?: string; files?: FilePatch[] };
  tool?: { callID: string };
};
type FilePatch = { filePath: string; patch: string };
type Events = {
  "message.updated": { info: { id: string; sessionID: string; role: string } };
  "message.part.updated": { part: Part };
  "message.part.delta": { sessionID: string; partID: string; delta: string };
  "permission.asked": Question;
  "permission.replied": { requestID: string };
  "todo.updated": { sessionID: string; todos: { content: string; status: string }[] };
  "session.status": {
    sessionID: string;
    status: { type: string; attempt?: number; message?: string };
  };
};
type Client = {
  postSessionIdPermissionsPermissionId(request: {
    path: { id: string; permissionID: string };
    body: { response: string };
  }): Promise<unknown>;
};
type Subagent = {
  /** The message that holds its task. */
  task?: string;
  /** The parts that are thoughts. */
  thoughts: Set<string>;
};

const KINDS: Record<string, string> = {
  bash: "execute",
  read: "read",
  edit: "edit",
  write: "edit",
  apply_patch: "edit",
  grep: "search",
  glob: "search",
  webfetch: "fetch",
};
const STATUSES = {
  pending: "pending",
  running: "in_progress",
  completed: "completed",
  error: "failed",
};
const OPTIONS = [
  { optionId: "once", kind: "allow_once", name: "Allow once" },
  { optionId: "always", kind: "allow_always", name: "Always allow" },
  { optionId: "reject", kind: "reject_once", name: "Reject" },
];

/** The subagents that are at work, by their sessions. */
const subagents = new Map<string, Subagent>();
/** The open permission requests, each with the way to pass its answer on. */
const questions = new Map<string, (response: string) => void>();
let isListening = false;

export default async function ({ client }: { client: Client }) {
  // An opencode that a tool starts inherits the plugin, and its output is not Atlas's.
  if (!process.argv.includes("acp")) return {};
  const handlers: { [Type in keyof Events]: (event: Events[Type]) => void } = {
    "message.updated": ({ info }) => {
      const subagent = subagents.get(info.sessionID);
      if (subagent && info.role === "user") subagent.task ??= info.id;
    },
    "message.part.updated": ({ part }) => reportPart(part),
    "message.part.delta": ({ sessionID, partID, delta }) => {
      const thoughts = subagents.get(sessionID)?.thoughts;
      if (!thoughts) return;
      const sessionUpdate = thoughts.has(partID) ? "agent_thought_chunk" : "agent_message_chunk";
      update(sessionID, { sessionUpdate, messageId: partID, content: text(delta) });
    },
    "permission.asked": (question) => ask(question, client),
    // One answer may settle other requests too.
    "permission.replied": ({ requestID }) => {
      if (questions.delete(requestID)) send("$/cancel_request", { requestId: requestID });
    },
    "todo.updated": ({ sessionID, todos }) => {
      update(sessionID, { sessionUpdate: "plan", entries: todos });
    },
    "session.status": ({ status: { type, attempt, message } }) => {
      if (type === "retry") send("_atlas/retry", { attempt, cause: message });
    },
  };
  return {
    async event({ event }: { event: { type: keyof Events; properties: never } }) {
      handlers[event.type]?.(event.properties);
    },
  };
}

function send(method: string, params: object, id?: string) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
}

function update(sessionId: string, update: object) {
  send("session/update", { sessionId, update });
}

function text(text: string) {
  return { type: "text", text };
}

function reportPart(part: Part) {
  const subagent = subagents.get(part.sessionID);
  if (part.type === "tool") {
    if (part.tool === "task") reportSubagent(part.sessionID, part.callID, part.state);
    if (subagent) reportCall(part.sessionID, part.callID, part.tool, part.state);
  } else if (part.type === "reasoning") {
    subagent?.thoughts.add(part.id);
  } else if (part.type === "text" && part.messageID === subagent?.task) {
    const content = text(part.text);
    update(part.sessionID, { sessionUpdate: "user_message_chunk", messageId: part.id, content });
  }
}

/** A subagent begins and ends with the call that has started it. */
function reportSubagent(parent: string, parentToolCallId: string, call: ToolState) {
  const sessionId = call.metadata?.sessionId;
  const isRunning = call.status === "running";
  if (!sessionId || subagents.has(sessionId) === isRunning) return;
  if (isRunning) {
    subagents.set(sessionId, { thoughts: new Set() });
    // opencode's own news of the call takes a longer way, and the subagent belongs below it.
    update(parent, { sessionUpdate: "tool_call", toolCallId: parentToolCallId, title: "task" });
  } else {
    subagents.delete(sessionId);
  }
  const state = isRunning ? { state: "running" } : { state: "idle", ...endOf(call.error) };
  const child = { sessionId, title: call.input.description, state, _meta: { parentToolCallId } };
  update(parent, { sessionUpdate: "subagent_update", ...child });
}

function endOf(message: string | undefined) {
  if (!message) return { stopReason: "end_turn" };
  if (/^(Task cancelled|Tool execution aborted)$/.test(message)) return { stopReason: "cancelled" };
  return { stopReason: "error", error: { code: -32603, message } };
}

function reportCall(session: string, toolCallId: string, tool: string, state: ToolState) {
  const { filePath: path, oldString: oldText = "", newString, content } = state.input;
  const isEdit = KINDS[tool] === "edit" && path && !state.error;
  const output = state.output ?? state.error;
  update(session, {
    sessionUpdate: state.status === "pending" ? "tool_call" : "tool_call_update",
    toolCallId,
    title: state.title || tool,
    kind: KINDS[tool] ?? "other",
    status: STATUSES[state.status],
    locations: path ? [{ path }] : [],
    rawInput: state.input,
    rawOutput: output === undefined ? undefined : { output, exit_code: state.metadata?.exit },
    content: isEdit ? [{ type: "diff", path, oldText, newText: newString ?? content }] : [],
  });
}

function ask({ id, sessionID, permission, patterns, metadata, tool }: Question, client: Client) {
  if (!subagents.has(sessionID)) return;
  listen();
  questions.set(id, (response) => {
    const path = { id: sessionID, permissionID: id };
    client.postSessionIdPermissionsPermissionId({ path, body: { response } }).catch(console.error);
  });
  const { filepath: filePath, diff: patch, files } = metadata;
  const edits = files ?? (filePath && patch ? [{ filePath, patch }] : []);
  const toolCall = {
    toolCallId: tool?.callID ?? id,
    title: `${permission} ${patterns.join(" ")}`,
    kind: KINDS[permission] ?? "other",
    rawInput: edits.length > 0 ? undefined : metadata,
    content: edits.map(({ filePath: path, patch: text }) => ({
      type: "diff",
      changes: [{ path, operation: "modify" }],
      patch: { text },
    })),
  };
  send("session/request_permission", { sessionId: sessionID, toolCall, options: OPTIONS }, id);
}

/** Reads Atlas's answers beside opencode, which ignores those to requests that it has not made. */
function listen() {
  if (isListening) return;
  isListening = true;
  const decoder = new StringDecoder();
  let rest = "";
  process.stdin.on("data", (chunk) => {
    const lines = (rest + decoder.write(chunk)).split("\n");
    rest = lines.pop() ?? "";
    lines.forEach(passOnAnswer);
  });
}

function passOnAnswer(line: string) {
  try {
    const { id, result } = JSON.parse(line);
    const reply = questions.get(id);
    questions.delete(id);
    reply?.(result?.outcome?.optionId ?? "reject");
  } catch {
    // The first line may have begun before the listening did.
  }
}
