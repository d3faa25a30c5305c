// One instance of the real binary, with its config, data and project in a scratch folder.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect } from "@playwright/test";

const ROOT = resolve(import.meta.dirname, "../..");
const ATLAS = resolve(process.env.ATLAS_BIN ?? join(ROOT, "target/debug/atlas"));
export const SCRIPTED_AGENT = join(dirname(ATLAS), "scripted-agent");

export interface Options {
  /** What the instance offers. With `demo` it finds no agent; with `edge` it is no host. */
  offers?:
    | "scripted"
    | "omp"
    | "opencode"
    | "claude"
    | "codex"
    | "gemini"
    | "qwen"
    | "demo"
    | "edge";
  scriptedFlags?: string[];
  binary?: string;
  flags?: Record<string, string>;
  /** Dotted config keys, such as `timeouts.idle`. */
  config?: Record<string, string | number | boolean | string[]>;
}

/**
 * A free port that stays free while its server restarts. It is in this worker's own range, which
 * lies below the ports that the kernel gives out.
 */
async function workerPort(): Promise<number> {
  const first = 20_000 + 500 * Number(process.env.TEST_PARALLEL_INDEX ?? 0);
  for (;;) {
    const port = first + randomInt(500);
    const probe = createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}

export class Atlas {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "atlas-page-")));
  readonly project = join(this.folder, "project");
  /** Where it listens, once started. */
  url = "";
  log = "";
  /** What the next start runs. */
  binary: string;
  readonly #flags: Record<string, string>;
  readonly #env: NodeJS.ProcessEnv;
  #server?: ChildProcess;

  constructor({ offers = "scripted", scriptedFlags = [], flags, config, binary }: Options) {
    this.binary = binary ?? ATLAS;
    const real = {
      [`agents.${offers}.command`]: join(ROOT, "testkit/agents/launch.sh"),
      [`agents.${offers}.args`]: [offers, join(this.folder, offers)],
      [`agents.${offers}.env.TEST_BIN_DIR`]: dirname(ATLAS),
    };
    const agents = {
      scripted: {
        "agents.scripted.command": SCRIPTED_AGENT,
        "agents.scripted.args": ["--state", join(this.folder, "agent"), ...scriptedFlags],
      },
      omp: real,
      opencode: real,
      claude: real,
      codex: real,
      gemini: real,
      qwen: real,
      demo: {},
      edge: { host_agents: false },
    }[offers];
    const projects = offers === "edge" ? {} : { projects: [this.project] };
    // These values are spelled the same in JSON and in TOML.
    const lines = Object.entries({ ...projects, ...agents, ...config }).map(
      ([key, value]) => `${key} = ${JSON.stringify(value)}\n`,
    );
    mkdirSync(this.project);
    writeFileSync(join(this.folder, "config.toml"), lines.join(""));
    this.#flags = {
      "--data-dir": join(this.folder, "data"),
      "--config": join(this.folder, "config.toml"),
      ...flags,
    };
    this.#env = { HOME: this.folder, PATH: offers === "demo" ? this.project : process.env.PATH };
  }

  get pid(): number | undefined {
    return this.#server?.pid;
  }

  async start(): Promise<void> {
    // A restart must come back where the open pages look for it.
    this.#flags["--listen"] ??= `127.0.0.1:${await workerPort()}`;
    const from = this.log.length;
    const server = spawn(this.binary, Object.entries(this.#flags).flat(), {
      env: this.#env,
      cwd: this.folder,
    });
    this.#server = server;
    for (const output of [server.stdout, server.stderr]) {
      output.on("data", (text) => {
        this.log += text;
      });
    }
    const listening = /Atlas is listening on (\S+)/;
    await expect.poll(() => this.log.slice(from), { intervals: [20] }).toMatch(listening);
    this.url = listening.exec(this.log.slice(from))?.[1] ?? "";
  }

  /** SIGINT ends the agents too. After the other two, they go when the lease does. */
  async end(signal: "SIGINT" | "SIGTERM" | "SIGKILL"): Promise<void> {
    const server = this.#server;
    if (server?.exitCode === null && server.signalCode === null) {
      server.kill(signal);
      await once(server, "exit");
    }
  }

  async remove(): Promise<void> {
    await this.end("SIGINT");
    await rm(this.folder, { recursive: true, maxRetries: 5 });
  }

  /** Runs a subcommand, and gives what it printed. */
  async run(...command: string[]): Promise<string> {
    const flags = Object.entries(this.#flags).flat();
    const running = promisify(execFile)(ATLAS, [...command, ...flags], { env: this.#env });
    running.child.stdin?.end();
    return (await running).stdout.trim();
  }

  /** Lets a scripted agent past `gate NAME`. */
  openGate(name: string): void {
    this.write(name);
  }

  /** Makes a file in the project, and any folders on its way. */
  write(name: string, content: string | Buffer = ""): void {
    const path = join(this.project, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }

  /** A file in the project, or nothing while there is none. */
  read(name: string): string {
    const path = join(this.project, name);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  /** The messages that the scripted agents have read, in order. */
  received(): {
    method?: string;
    params?: { prompt?: Record<string, string>[]; [field: string]: unknown };
  }[] {
    const records = this.read("../agent/received.ndjson").split("\n").slice(0, -1);
    return records.map((record) => JSON.parse(JSON.parse(record).line));
  }

  prompts(): string[] {
    return this.received().flatMap(({ params }) => params?.prompt?.[0]?.text ?? []);
  }
}
