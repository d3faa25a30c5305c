// Loaded into `omp acp`: tells Atlas what ACP leaves out, and lets Stop reach omp's inner shell.

import { openSync, writeFileSync } from "node:fs";
import type { AgentSession, AgentSessionEvent, ExtensionAPI } from "@oh-my-pi/pi-coding-agent";
import type { Shell } from "@oh-my-pi/pi-natives";

type Notice = { level: "info" | "warning"; text: string; key: string; pending?: true };
type Line =
  | { event: "ready" | "work_started" | "work_ended" }
  | { event: "jobs"; running: { id: string; pid: number; command: string }[] }
  | ({ event: "notice" } & Notice)
  | { event: "update"; update: object };

/** From when omp sets to work until it rests. */
type Work = {
  prompted: boolean;
  /** The jobs that were running before. */
  earlier: object[];
  /** The commands that may still be running in a shell. */
  commands: Set<{ shell: Shell }>;
  stopping?: Promise<unknown>;
};

/** A lone `&`. */
const FORKS = /(?<![&<>|])&(?![&>])/;

export default function (omp: ExtensionAPI) {
  omp.on("session_start", (_, context) => {
    // Subagents load this file too, in another mode.
    if (context.mode !== "rpc") return;
    const sessions = omp.pi.AgentRegistry.global().list();
    const own = sessions.find(({ session }) => session?.sessionManager === context.sessionManager);
    // An import of omp's native package never returns here, so the loaded one is taken.
    const natives = Object.keys(require.cache).find((path) => /pi_natives[^/]*\.node$/.test(path));
    if (own?.session && natives) follow(omp, own.session, require.cache[natives]?.exports.Shell);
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
  let work: Work | undefined;
  let closed = false;

  function begin() {
    if (!work) {
      work = { prompted: false, earlier: jobs(), commands: new Set() };
      tell({ event: "work_started" });
      void end();
    }
    return work;
  }

  // omp answers a prompt after this same wait, which began later. It lasts through retries and
  // every `agent_end` that will continue, but not through jobs, which may run for ever.
  async function end() {
    await Promise.allSettled([session.waitForIdle()]);
    if (work?.stopping) await work.stopping;
    work = undefined;
    if (closed) return;
    tellJobs();
    for (const job of jobs()) job.promise.then(tellJobs, tellJobs);
    tell({ event: "work_ended" });
  }

  function tellJobs() {
    const running = jobs().map(({ id, label }) => ({ id, pid: process.pid, command: label }));
    if (!work && !closed) tell({ event: "jobs", running });
  }

  // A cancel ends only the tool that is running, and loops in omp's shell have no process to kill.
  function stop(aborting: Promise<void>) {
    const stopped = begin();
    const started = jobs().filter((job) => !stopped.earlier.includes(job));
    for (const job of started) session.asyncJobManager?.cancel(job.id);
    const shells = new Set([...stopped.commands].map((command) => command.shell));
    const ends = [aborting, ...started.map((job) => job.promise), ...[...shells].map(reset)];
    stopped.stopping = Promise.allSettled(ends);
    return stopped.stopping;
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
  session.abort = (options) => {
    const aborting = abort(options);
    if (options?.reason === omp.pi.USER_INTERRUPT_LABEL) void stop(aborting);
    return aborting;
  };

  omp.on("session_shutdown", async () => {
    closed = true;
    // omp cancels the commands that are running only after this, and a reset waits for them.
    if (work) await stop(abort());
    prototype.run = run;
    tell({ event: "jobs", running: [] });
    tell({ event: "work_ended" });
  });

  session.subscribe((event) => {
    if (closed) return;
    if (event.type === "agent_start") begin();
    if (event.type === "message_start" && event.message.role === "user" && work) {
      work.prompted = true;
    }
    const notice = noticeOf(event);
    if (notice) tell({ event: "notice", ...notice });
    const update = work && !work.prompted && updateOf(event);
    if (update) tell({ event: "update", update });
  });
  tell({ event: "ready" });
}

function noticeOf(event: AgentSessionEvent): Notice | undefined {
  switch (event.type) {
    case "retry_fallback_applied": {
      const text = `omp fell back from the model ${event.from} to ${event.to}.`;
      return { level: "warning", text, key: text };
    }
    case "auto_retry_start": {
      const when = `${event.attempt} of ${event.maxAttempts}, after ${Math.ceil(event.delayMs / 1000)} s`;
      const text = `The model failed. Retry ${when}: ${event.errorMessage}`;
      return { level: "info", text, key: "retry", pending: true };
    }
    case "auto_retry_end":
      return event.success
        ? { level: "info", text: `Retry ${event.attempt} succeeded.`, key: "retry" }
        : { level: "warning", text: `Retries ended. ${event.finalError ?? ""}`, key: "retry" };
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

/** What omp would have sent over ACP, had a prompt started this work. */
function updateOf(event: AgentSessionEvent): object | undefined {
  const chunk = (sessionUpdate: string, text: string) => ({
    sessionUpdate,
    content: { type: "text", text },
  });
  switch (event.type) {
    case "message_update": {
      const step = event.assistantMessageEvent;
      if (step.type === "text_delta") return chunk("agent_message_chunk", step.delta);
      return step.type === "thinking_delta" ? chunk("agent_thought_chunk", step.delta) : undefined;
    }
    case "message_end": {
      const { message } = event;
      const failure = message.role === "assistant" && message.stopReason === "error";
      return failure ? chunk("agent_message_chunk", `${message.errorMessage}\n\n`) : undefined;
    }
    case "tool_execution_start":
      return {
        sessionUpdate: "tool_call",
        toolCallId: event.toolCallId,
        title: event.intent ?? event.args?.command ?? event.toolName,
        kind: KINDS[event.toolName] ?? "other",
        status: "in_progress",
        rawInput: event.args,
      };
    case "tool_execution_end":
      return {
        sessionUpdate: "tool_call_update",
        toolCallId: event.toolCallId,
        status: event.isError ? "failed" : "completed",
        content: event.result?.content?.map((content: object) => ({ type: "content", content })),
      };
    default:
      return undefined;
  }
}

const KINDS: Record<string, string> = {
  bash: "execute",
  edit: "edit",
  eval: "execute",
  glob: "search",
  grep: "search",
  read: "read",
  write: "edit",
};
