// The game as its user starts it, with a folder of its own for temporary files.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import type { Commands } from "zonemesh";

import { findZonemesh } from "../launch/programs.js";
import { built } from "../server/built.js";

export const PATIENCE_MS = 90_000;

/** Tries until `check` neither throws nor gives something false. */
export async function until<Result>(what: string, check: () => Result | Promise<Result>): Promise<NonNullable<Result>> {
  let cause: unknown;
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await sleep(100)) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`waited in vain for ${what}`, { cause });
}

export class Island {
  output = "";
  readonly #temporary = mkdtempSync(join(tmpdir(), "island-test-"));
  readonly #group: number;
  readonly #ended: Promise<unknown[]>;
  #running = true;

  /** It runs as a terminal's foreground job does, in a process group of its own. */
  constructor(env: Record<string, string> = {}) {
    const launcher = spawn("npm", ["start", "-w", "examples/island", "--silent"], {
      cwd: built("../../.."),
      detached: true,
      env: { ...process.env, ZONEMESH: findZonemesh(), ...env, TMPDIR: this.#temporary, NODE_DISABLE_COMPILE_CACHE: "1" },
    });
    for (const stream of [launcher.stdout, launcher.stderr]) stream.on("data", (bytes: Buffer) => (this.output += bytes.toString()));
    this.#group = launcher.pid ?? assert.fail("the launcher did not start");
    this.#ended = once(launcher, "close").finally(() => (this.#running = false));
  }

  async link(): Promise<string> {
    await until("the link", () => this.output.includes("Ctrl-C") || !this.#running);
    return /Play at (\S+)/.exec(this.output)?.[1] ?? assert.fail(this.output);
  }

  /** What the launcher has last said of a node. */
  node(name: string): { pid: number; config: string } {
    const [, pid, config] = [...this.output.matchAll(new RegExp(`node ${name} is process (\\d+), with (.+)`, "g"))].at(-1) ?? [];
    assert(pid && config, this.output);
    return { pid: Number(pid), config };
  }

  /** A request of the operator's, which shows the mesh's side of things. */
  async call<Command extends keyof Commands>(node: string, command: Command, fields: Commands[Command]["request"]) {
    const args = ["call", command, JSON.stringify(fields), "--config", this.node(node).config];
    const { stdout } = await promisify(execFile)(findZonemesh(), args, { maxBuffer: 16 << 20 });
    return JSON.parse(stdout) as Commands[Command]["reply"];
  }

  /** Kills these nodes, and holds the launcher still, so that it restarts them only after `meanwhile`. */
  async outage(nodes: string[], meanwhile: () => Promise<void>): Promise<void> {
    const pids = nodes.map((name) => this.node(name).pid);
    process.kill(-this.#group, "SIGSTOP");
    try {
      for (const pid of pids) process.kill(pid, "SIGKILL");
      await meanwhile();
    } finally {
      process.kill(-this.#group, "SIGCONT");
    }
    await until("the nodes to restart", () => nodes.every((name) => !pids.includes(this.node(name).pid)));
  }

  /** The game's processes. Each has the folder, or one within it, as its TMPDIR. */
  processes(): string[] {
    return readdirSync("/proc").filter((pid) => {
      try {
        return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, "latin1").includes(`TMPDIR=${this.#temporary}`);
      } catch {
        return false; // It has ended, or is another user's.
      }
    });
  }

  async pressCtrlC(): Promise<void> {
    if (this.#running) process.kill(-this.#group, "SIGINT");
    await this.#ended;
  }

  async assertEndsClean(status: number): Promise<void> {
    assert.equal((await this.#ended)[0], status, this.output);
    assert.deepEqual(this.processes(), []);
    assert.deepEqual(readdirSync(this.#temporary), []);
  }

  async dispose(): Promise<void> {
    await this.pressCtrlC();
    rmSync(this.#temporary, { recursive: true });
  }
}
