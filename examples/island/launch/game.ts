// The whole game on this machine: what is started in which order, and how all of it is ended.

import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { type Zone, connect } from "zonemesh";

import { built } from "../server/built.js";
import { setHour } from "../server/day.js";
import { LOGIN_WORLD } from "../shared/rules.js";
import { MeshNode, configure } from "./nodes.js";
import { freePorts } from "./ports.js";
import { Program, findZonemesh } from "./programs.js";
import { WORLDS, survey } from "./survey.js";

const PATIENCE_MS = 60_000;
const FIRST_HOUR = 8;

export class Game {
  readonly #binary = findZonemesh();
  readonly #folder = mkdtempSync(join(tmpdir(), "island-"));
  readonly #servers: Program[] = [];
  #nodes: MeshNode[] = [];
  /** The node that may have an instance, once players can ask for one. */
  #onDemand?: MeshNode;

  /** Aborting `end` gives up the start. The game aborts it with an error when one of its parts fails. */
  constructor(
    private readonly host: string,
    private readonly end: AbortController,
  ) {}

  /** Gives the links once the game can be played. */
  async start(): Promise<{ play: string; console: string }> {
    const [harbour, woods, crag] = WORLDS;
    // Three for each node, one for each server, and the rest for the world on demand.
    const port = await freePorts(this.host, 16);
    const node = (name: string, index: number) => new MeshNode(this.#binary, this.#folder, name, port + 3 * index);
    const [alpha, beta, gamma] = [node("alpha", 0), node("beta", 1), node("gamma", 2)];
    this.#nodes = [alpha, beta, gamma];
    await configure(this.#nodes, crag, this.host, `${port + 12}-${port + 15}`);
    for (const node of this.#nodes) node.keepRunning().catch((error) => this.end.abort(error));

    for (const node of this.#nodes) await this.#until(`node ${node.name} to join`, () => visit(node, checkLinks));
    await visit(alpha, async (mesh) => {
      await survey(mesh);
      await setHour(mesh, FIRST_HOUR);
    });
    await this.#serve("login", alpha, LOGIN_WORLD, port + 9);
    this.#onDemand = gamma;
    await Promise.all([this.#serve("zone", alpha, harbour, port + 10), this.#serve("zone", beta, woods, port + 11)]);
    return { play: `http://${this.host}:${port + 9}/`, console: `http://127.0.0.1:${alpha.port + 2}/` };
  }

  async stop(): Promise<void> {
    try {
      await Promise.all(this.#servers.map((server) => server.stop()));
      // An instance outlives its node, so the node must end it first. The node may be restarting just now.
      const node = this.#onDemand;
      if (node) await retry("the world on demand to stop", () => node.command("drain", "--deadline", "100ms"));
    } finally {
      await Promise.all(this.#nodes.map((node) => node.stop()));
      // The relay of an adopted instance may still be tidying up in there.
      await rm(this.#folder, { maxRetries: 5, recursive: true });
    }
  }

  /** Starts a server with the variables that a node gives to an instance. */
  async #serve(script: string, node: MeshNode, world: string, port: number): Promise<void> {
    const env = {
      ZONEMESH_ADDRESS: node.address,
      ZONEMESH_TOKEN: await node.secret("zone.token"),
      ZONEMESH_WORLD: world,
      ZONEMESH_PUBLIC_ADDRESS: `${this.host}:${port}`,
    };
    this.end.signal.throwIfAborted();
    const server = new Program(process.execPath, [built(`server/${script}.js`)], env, true);
    this.#servers.push(server);
    void server.ended.then((cause) => this.end.abort(new Error(`${world} has ended (${cause ?? "status 0"})`)));
    for (const node of this.#nodes) {
      await this.#until(`${world} to start`, () => visit(node, (mesh) => mesh.call("world-resolve", { world })));
    }
  }

  #until(what: string, attempt: () => Promise<unknown>): Promise<void> {
    return retry(what, attempt, this.end.signal);
  }
}

async function retry(what: string, attempt: () => Promise<unknown>, signal?: AbortSignal): Promise<void> {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(100)) {
    signal?.throwIfAborted();
    try {
      return void (await attempt());
    } catch (error) {
      if (performance.now() > deadline) throw new Error(`waited in vain for ${what}: ${(error as Error).message}`);
    }
  }
}

async function visit(node: MeshNode, task: (mesh: Zone) => Promise<unknown>): Promise<void> {
  const mesh = await connect({ address: node.address, token: await node.secret("zone.token") });
  try {
    await task(mesh);
  } finally {
    await mesh.close();
  }
}

async function checkLinks(mesh: Zone): Promise<void> {
  const { nodes, vault_problem } = await mesh.call("mesh-status");
  const down = nodes.find(({ route }) => route === "down");
  if (down) throw new Error(`${down.name} is down: ${down.reason}`);
  if (vault_problem) throw new Error(vault_problem);
}
