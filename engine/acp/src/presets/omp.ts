// Loaded into `omp acp`: tells Atlas what ACP leaves out, lets it steer, and lets Stop reach omp's
// inner shell and its subagents.

import { openSync, writeFileSync } from "node:fs";
import type {
  AgentSession,
  AgentSessionEvent,
  ExtensionAPI,
  SubagentEventPayload,
  SubagentLifecyclePayload,
} from "@oh-my-pi/pi-coding-agent";
import { AcpAgent } from "@oh-my-pi/pi-coding-agent/modes/acp/acp-agent";
import { mapAgentSessionEventToAcpSessionUpdates } from "@oh-my-pi/pi-coding-agent/modes/acp/acp-event-mapper";
import { readPlanFile } from "@oh-my-pi/pi-coding-agent/plan-mode/plan-files";
import { AgentSession as ImportedSession } from "@oh-my-pi/pi-coding-agent/session/agent-session";
import type { Shell } from "@oh-my-pi/pi-natives";

type Message = AgentSession["messages"][number];
type Blocks = Parameters<AcpAgent["prompt"]>[0]["prompt"];
type Notice = { level: "info" | "warning"; text: string; key: string; pending?: true };
type Line =
  | { event: "ready"; steers: boolean }
  | { event: "work_started" | "work_ended" }
  | { event: "model_error"; text?: string }
  | { event: "jobs"; running: { id: string; pid: number; command: string }[] }
  | ({ event: "notice" } & Notice)
  | { event: "update"; session?: string; update: object };

/** From when omp sets to work until it and its subagents rest. */
type Work = {
  prompted: boolean;
  /** The jobs that were running before. */
  earlier: object[];
  /** The commands that may still be running in a shell. */
  commands: Set<{ shell: Shell }>;
  /** The steered messages that omp has yet to read, each with the way to say whether it did. */
  steered: Map<Message, (isTaken: boolean) => void>;
  stopping?: Promise<unknown>;
  ended: PromiseWithResolvers<void>;
};

/** A lone `&`. */
const FORKS = /(?<![&<>|])&(?![&>])/;
const CAUSE_CHARS = 2000;
/** The longest wait for omp to take up the result of a subagent that has ended. */
const DELIVERY_MS = 5000;

/** The subagents that are at work, at any depth, each with its end. */
const subagents = new Map<string, PromiseWithResolvers<void>>();

export default function (omp: ExtensionAPI) {
  omp.on("session_start", (_, context) => {
    const sessions = omp.pi.AgentRegistry.global().list();
    const own = sessions.find(({ session }) => session?.sessionManager === context.sessionManager);
    if (!own?.session) return;
    // Subagents load this file too, in another mode.
    if (context.mode !== "rpc") return reportSubagents(omp, own.id);
    // An import of omp's native package never returns here, so the loaded one is taken.
    const natives = Object.keys(require.cache).find((path) => /pi_natives[^/]*\.node$/.test(path));
    if (!natives) return;
    follow(omp, own.session, require.cache[natives]?.exports.Shell);
    reportSubagents(omp);
  });
}

/** The keeper's named pipe, which lies beside this file. */
let pipe: number | undefined;

/** Synchronous, so that a line is never behind the ACP frame that follows it. */
function tell(line: Line) {
  try {
    pipe ??= openSync(new URL("extension", import.meta.url), "a");
    writeFileSync(pipe, `${JSON.stringify(line)}\n`);
  } catch {
    // Nobody listens. Atlas says so if it never hears `ready`, and omp works on without it.
  }
}

function follow(omp: ExtensionAPI, session: AgentSession, { prototype }: typeof Shell) {
  const jobs = () => session.asyncJobManager?.getRunningJobs() ?? [];
  const subagentJobs = () => jobs().filter((job) => job.type === "task");
  const updatesOf = translator(() => session.sessionManager.getCwd());
  let work: Work | undefined;
  let nextWork = Promise.withResolvers<void>();
  let closed = false;

  function begin() {
    if (!work) {
      const ended = Promise.withResolvers<void>();
      work = { prompted: false, earlier: jobs(), commands: new Set(), steered: new Map(), ended };
      tell({ event: "work_started" });
      nextWork.resolve();
      nextWork = Promise.withResolvers();
      void end(work).finally(ended.resolve);
    }
    return work;
  }

  // omp answers a prompt once this has returned. That holds a turn open for its subagents, which
  // would otherwise work on unseen.
  const drain = session.drainAsyncJobDeliveriesForAcp.bind(session);
  session.drainAsyncJobDeliveriesForAcp = async (options) => {
    await work?.ended.promise;
    return drain(options);
  };

  // The wait lasts through retries, subagents and what omp does with their results, but not through
  // commands in the background, which may run for ever.
  async function end(ending: Work) {
    for (;;) {
      await Promise.allSettled([session.waitForIdle()]);
      const busy = [...subagentJobs(), ...subagents.values()];
      if (busy.length === 0) break;
      await Promise.allSettled(busy.map(({ promise }) => promise));
      if (!ending.stopping) await Promise.allSettled([drain({ timeoutMs: DELIVERY_MS })]);
    }
    if (ending.stopping) await ending.stopping;
    withdraw(ending);
    work = undefined;
    if (closed) return;
    tellJobs();
    for (const job of jobs()) job.promise.then(tellJobs, tellJobs);
    tell({ event: "work_ended" });
  }

  /** Gives a message to the work under way, and says whether the model got it. */
  async function steer(blocks: Blocks, prompting: Promise<unknown>) {
    // A prompt that has just been sent has yet to begin its work.
    if (!work) await Promise.race([nextWork.promise, prompting]);
    const into = work;
    if (!into || into.stopping) return false;
    const { text, images } = contentOf(blocks);
    await session.steer(text, images);
    const message = session.agent.peekSteeringQueue().findLast(({ role }) => role === "user");
    if (!message) return true;
    const taken = new Promise<boolean>((resolve) => into.steered.set(message, resolve));
    // Preparing an image takes time.
    if (work !== into || into.stopping) withdraw(into);
    return taken;
  }

  // omp would begin new work for a message that is left in its queue.
  function withdraw({ steered }: Work) {
    if (steered.size === 0) return;
    const queued = session.agent.peekSteeringQueue();
    for (const [message, answer] of steered) answer(!queued.includes(message));
    steered.clear();
    session.clearQueue();
  }

  function tellJobs() {
    const running = jobs().map(({ id, label }) => ({ id, pid: process.pid, command: label }));
    if (!work && !closed) tell({ event: "jobs", running });
  }

  // A cancel ends only the tool that is running, and loops in omp's shell have no process to kill.
  function stop(options?: Parameters<typeof abort>[0]) {
    const stopped = begin();
    withdraw(stopped);
    session.clearQueue({ forInterrupt: true });
    const aborting = abort(options);
    const started = jobs().filter((job) => job.type === "task" || !stopped.earlier.includes(job));
    for (const job of started) session.asyncJobManager?.cancel(job.id);
    // A subagent that a message has woken has no job.
    const registry = omp.pi.AgentRegistry.global();
    const children = [...subagents.keys()].map((id) => registry.get(id)?.session?.abort(options));
    const shells = new Set([...stopped.commands].map((command) => command.shell));
    const ends = [aborting, ...started.map((job) => job.promise), ...[...shells].map(reset)];
    stopped.stopping = Promise.allSettled([...ends, ...children]);
    return aborting;
  }

  const { run } = prototype;
  prototype.run = function (options, onChunk) {
    const [commands, command] = [work?.commands, { shell: this }];
    commands?.add(command);
    return run.call(this, options, onChunk).finally(() => {
      if (!FORKS.test(options.command)) commands?.delete(command);
    });
  };

  // This waits for the shell's last command to unwind. Its own cancel then drops the shell's jobs.
  function reset(shell: Shell) {
    const cancel = new AbortController();
    const options = { command: "echo; sleep 600", signal: cancel.signal };
    return run.call(shell, options, () => cancel.abort());
  }

  const abort = session.abort.bind(session);
  session.abort = (options) =>
    options?.reason === omp.pi.USER_INTERRUPT_LABEL ? stop(options) : abort(options);

  const unserve = serveSteering(session.sessionId, steer);

  omp.on("session_shutdown", async () => {
    closed = true;
    // omp cancels the commands that are running only after this, and a reset waits for them.
    if (work) await Promise.allSettled([stop(), work.stopping]);
    prototype.run = run;
    unserve();
    tell({ event: "jobs", running: [] });
    tell({ event: "work_ended" });
  });

  omp.events.on("task:subagent:lifecycle", (payload) => {
    if ((payload as SubagentLifecyclePayload).status === "started" && !closed) begin();
  });

  session.subscribe((event) => {
    if (closed) return;
    if (event.type === "agent_start") begin();
    if (event.type === "message_start" && event.message.role === "user" && work) {
      work.prompted ||= !event.message.steering;
      work.steered.get(event.message)?.(true);
      work.steered.delete(event.message);
    }
    const notice = noticeOf(event);
    if (notice) tell({ event: "notice", ...notice });
    if (!work || work.prompted) return;
    for (const update of updatesOf(event)) tell({ event: "update", update });
  });
  reportFailures(omp, session);
  reportPlans(session);
  hideRepeats(session);
  // The imports may be a second copy of omp's code, and a change to that one reaches nothing.
  tell({ event: "ready", steers: session instanceof ImportedSession });
}

/** Has omp's ACP server answer `_session/steering`. Returns the function that undoes this. */
function serveSteering(
  sessionId: string,
  steer: (blocks: Blocks, prompting: Promise<unknown>) => Promise<boolean>,
) {
  const { prompt, extMethod } = AcpAgent.prototype;
  let prompting: Promise<unknown> = Promise.resolve();
  AcpAgent.prototype.prompt = function (params) {
    const answer = prompt.call(this, params);
    prompting = Promise.allSettled([answer]);
    return answer;
  };
  // One at a time, which keeps their order and tells each one's place in omp's queue.
  let steering: Promise<unknown> = Promise.resolve();
  AcpAgent.prototype.extMethod = async function (method, params) {
    if (method !== "_session/steering" || params.sessionId !== sessionId) {
      return extMethod.call(this, method, params);
    }
    const taken = steering.then(() => steer(params.prompt as Blocks, prompting));
    steering = Promise.allSettled([taken]);
    return { outcome: (await taken) ? "injected" : "promptRequired" };
  };
  return () => Object.assign(AcpAgent.prototype, { prompt, extMethod });
}

/** A prompt's text and images, as omp reads those of `session/prompt`. */
function contentOf(blocks: Blocks) {
  const texts = blocks.flatMap((block) => {
    if (block.type === "resource_link") return block.title ?? block.name;
    const part = block.type === "resource" ? block.resource : block;
    return "text" in part ? part.text : [];
  });
  const images = blocks.flatMap((block) =>
    block.type === "image" ? { type: block.type, data: block.data, mimeType: block.mimeType } : [],
  );
  return { text: texts.join("\n\n").trim(), images };
}

/** Tells whether the model's latest answer was an error, which ACP would pass off as an answer. */
function reportFailures(omp: ExtensionAPI, session: AgentSession) {
  let hasFailed = false;
  // The session's own events may be held back or overtaken. These come at once, and in order.
  session.agent.subscribe((event) => {
    if (event.type !== "agent_end") return;
    const text = failureOf(omp, event.messages);
    if (text || hasFailed) tell({ event: "model_error", text });
    hasFailed = Boolean(text);
  });
}

/** Keeps from omp's ACP server, which subscribes for each prompt, what this file reports better. */
function hideRepeats(session: AgentSession) {
  const subscribe = session.subscribe.bind(session);
  const withoutCause = (message: Message) =>
    message.role === "assistant" && message.stopReason === "error"
      ? { ...message, errorMessage: undefined }
      : message;
  session.subscribe = (listener) =>
    subscribe((event) => {
      // The progress of subagents, which would also reopen the call that began them.
      if (event.type === "tool_execution_update" && event.toolName === "task") return;
      if (event.type !== "agent_end") return listener(event);
      return listener({ ...event, messages: event.messages.map(withoutCause) });
    });
}

/** Tells the whole of a plan before omp asks for its approval, with only its first lines. */
function reportPlans(session: AgentSession) {
  const { sessionManager } = session;
  const localProtocolOptions = {
    getArtifactsDir: () => sessionManager.getArtifactsDir(),
    getSessionId: () => sessionManager.getSessionId(),
  };
  async function report(title: string) {
    const path = (await session.preparePlanForReview(title)).details?.planFilePath;
    const cwd = sessionManager.getCwd();
    const content = path && (await readPlanFile(path, { localProtocolOptions, cwd }));
    const plan = { type: "markdown", planId: "plan-mode", content };
    if (content) tell({ event: "update", update: { sessionUpdate: "plan_update", plan } });
  }
  const setHandler = session.setPlanProposalHandler.bind(session);
  session.setPlanProposalHandler = (handler) =>
    // The handler meets the same error, if there is one, and tells the model.
    setHandler(
      handler && ((title) => Promise.allSettled([report(title)]).then(() => handler(title))),
    );
}

/** The cause, if the model's last answer among these messages is an error. */
function failureOf(omp: ExtensionAPI, messages: Message[]) {
  const last = messages.findLast((message) => message.role === "assistant");
  if (last?.stopReason !== "error" || omp.pi.isSilentAbort(last)) return undefined;
  return plain(last.errorMessage ?? "") || "The model failed, and gave no cause.";
}

/** An error without omp's notes on the request, and without lines that only repeat the first. */
function plain(error: string) {
  const notes = / retry-after-ms=\d+| \(type=[^()\n]*\)$|^raw-http-request=.*/gm;
  const [first = "", ...rest] = error.slice(0, CAUSE_CHARS).replace(notes, "").split("\n");
  return [first, ...rest.filter((line) => !first.includes(line))].join("\n").trim();
}

/** Reports a session's subagents as ACP's version 2 does. The main session is no `parent`. */
function reportSubagents(omp: ExtensionAPI, parent?: string) {
  const children = new Map<string, { updatesOf: ReturnType<typeof translator>; cause?: string }>();

  omp.events.on("task:subagent:lifecycle", (payload) => {
    const { id, status, description, parentToolCallId } = payload as SubagentLifecyclePayload;
    const state = stateOf(status, children.get(id)?.cause);
    const child = { sessionId: id, title: id, description, state, _meta: { parentToolCallId } };
    const update = { sessionUpdate: "subagent_update", ...child };
    tell({ event: "update", session: parent, update });
    if (status === "started") {
      const cwd = () => omp.pi.AgentRegistry.global().get(id)?.session?.sessionManager.getCwd();
      children.set(id, { updatesOf: translator(cwd) });
      if (!subagents.has(id)) subagents.set(id, Promise.withResolvers());
    } else {
      children.delete(id);
      subagents.get(id)?.resolve();
      subagents.delete(id);
    }
  });

  omp.events.on("task:subagent:event", (payload) => {
    const { id, event } = payload as SubagentEventPayload;
    const child = children.get(id);
    if (!child) return;
    if (event.type === "message_end" && event.message.role === "assistant") {
      child.cause = failureOf(omp, [event.message]);
    }
    for (const update of [...taskOf(event, id), ...child.updatesOf(event)]) {
      tell({ event: "update", session: id, update });
    }
  });
}

function stateOf(status: SubagentLifecyclePayload["status"], cause: string | undefined) {
  if (status === "started") return { state: "running" };
  if (status === "aborted") return { state: "idle", stopReason: "cancelled" };
  if (status === "completed") return { state: "idle", stopReason: "end_turn" };
  const error = { code: -32603, message: cause ?? "It did not finish its task." };
  return { state: "idle", stopReason: "error", error };
}

/** The message that gives a subagent its task, if the event is one. */
function taskOf(event: AgentSessionEvent, recipientSessionId: string) {
  if (event.type !== "message_start" || event.message.role !== "user") return [];
  const { content } = event.message;
  const blocks = typeof content === "string" ? [{ text: content }] : content;
  const whole = blocks.map((block) => ("text" in block ? block.text : "")).join("\n");
  const text = whole.replace(/^Complete assignment thoroughly:\s*/, "");
  const messageId = crypto.randomUUID();
  const message = { messageId, recipientSessionId, content: [{ type: "text", text }] };
  return [{ sessionUpdate: "session_message", ...message }];
}

/** Turns a session's events into what omp would have sent over ACP, had a prompt begun the work. */
function translator(cwd: () => string | undefined) {
  /** The arguments of each open tool call. */
  const calls = new Map<string, unknown>();
  const newMessage = () => ({ id: crypto.randomUUID(), textEmitted: false, thoughtEmitted: false });
  let message = newMessage();
  return (event: AgentSessionEvent): object[] => {
    if (event.type === "message_start" && event.message.role === "assistant")
      message = newMessage();
    if (event.type === "tool_execution_start") calls.set(event.toolCallId, event.args);
    // A call that began a job reports that job's progress after its own end.
    if (event.type === "tool_execution_update" && !calls.has(event.toolCallId)) return [];
    const notifications = mapAgentSessionEventToAcpSessionUpdates(event, "", {
      getMessageId: () => message.id,
      getMessageProgress: () => message,
      getToolArgs: (id) => calls.get(id),
      cwd: cwd(),
    });
    if (event.type === "tool_execution_end") calls.delete(event.toolCallId);
    return notifications.map(({ update }) => update);
  };
}

function noticeOf(event: AgentSessionEvent): Notice | undefined {
  switch (event.type) {
    case "retry_fallback_applied": {
      const text = `omp fell back from the model ${event.from} to ${event.to}.`;
      return { level: "warning", text, key: text };
    }
    case "auto_retry_start": {
      const when = `${event.attempt} of ${event.maxAttempts}, after ${Math.ceil(event.delayMs / 1000)} s`;
      const text = `The model failed. Retry ${when}: ${plain(event.errorMessage)}`;
      return { level: "info", text, key: "retry", pending: true };
    }
    case "auto_retry_end":
      return event.success
        ? { level: "info", text: `Retry ${event.attempt} succeeded.`, key: "retry" }
        : { level: "warning", text: "Retries ended.", key: "retry" };
    case "auto_compaction_start":
      return { level: "info", text: "Compacting the context.", key: "compaction", pending: true };
    case "auto_compaction_end": {
      const cause = event.errorMessage ?? "";
      return event.aborted || event.skipped || cause
        ? { level: "warning", text: `The context was not compacted. ${cause}`, key: "compaction" }
        : { level: "info", text: "The context was compacted.", key: "compaction" };
    }
    default:
      return undefined;
  }
}
