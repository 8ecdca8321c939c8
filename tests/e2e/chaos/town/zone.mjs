// A zone of the chaos test's town. `player.rs` is its client, and `zone.py` its twin.

import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Disconnected, Refusal, connect } from "zonemesh";

const [world, port] = process.argv.slice(2);
const sockets = new Map();
// Nobody may act, or be paid, while their trade could still be refused.
const trading = new Set();
const CANNOT = { error: "cannot" };

const isFree = (player) => player.status === "held" && !trading.has(player);
const tell = (socket, answer) => socket?.write(`${JSON.stringify(answer)}\n`);

async function pay(giver, taker, coins) {
  const both = [giver, taker];
  const move = (coins) => {
    giver.state.coins -= coins;
    taker.state.coins += coins;
  };
  both.forEach((player) => trading.add(player));
  try {
    move(coins);
    await zone.save(giver, taker);
  } catch (error) {
    move(-coins);
    await Promise.allSettled(both.filter((player) => player.status === "held").map((player) => player.save()));
    throw error;
  } finally {
    both.forEach((player) => trading.delete(player));
  }
}

function deposit(player, coins, [bank]) {
  const [purse, balance] = [player.state.coins - coins, (bank.value ?? 0) + coins];
  if (player.status === "gone" || purse < 0 || balance < 0) return null;
  return {
    records: [{ key: bank.key, value: balance }],
    players: [player.entry({ state: { ...player.state, coins: purse } })],
  };
}

async function obey(player, [command, word, name]) {
  if (!isFree(player)) return { error: player.status === "gone" ? "gone" : "busy" };
  const number = Number(word);
  if (command === "step") {
    player.state.steps = number;
  } else if (command === "pay") {
    const taker = zone.players.get(name);
    if (!taker || !isFree(taker) || player.state.coins < number) return CANNOT;
    await pay(player, taker, number);
  } else if (command === "bank") {
    if (!(await zone.update(["town/bank"], (records) => deposit(player, number, records)))) return CANNOT;
  } else if (command === "go") {
    return await player.handoff({ world: word });
  } else if (command === "quit") {
    await player.logout();
  }
  return {};
}

/** A player whose client vanishes stays, until their next login kicks them. */
async function serve(socket) {
  const lines = createInterface({ input: socket });
  socket.on("close", () => lines.close());
  let player;
  try {
    for await (const line of lines) {
      const words = line.split(" ");
      try {
        if (player) {
          tell(socket, await obey(player, words));
          continue;
        }
        player = await (words[0] === "login" ? zone.login({ player: words[1], world, kick: true }) : zone.claim(words[1]));
        sockets.set(player, socket);
        tell(socket, { language: "JavaScript", epoch: player.epoch, state: player.state });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        tell(socket, { error: error.code });
      }
    }
  } catch (error) {
    if (!(error instanceof Disconnected) && error !== socket.errored) throw error;
  }
  sockets.delete(player);
  socket.destroy();
}

let zone;
while (!zone) {
  zone = await connect().catch((error) => (error instanceof Disconnected ? sleep(200) : Promise.reject(error)));
}
const leaving = new Promise((leave) => {
  for (const event of ["world-replaced", "world-superseded", "world-lost"]) zone.on(event, leave);
});
zone.autosave(200);
const server = createServer((socket) => serve(socket.on("error", () => socket.destroy())));
await once(server.listen(port, "127.0.0.1"), "listening");
await zone.register({ world, address: `127.0.0.1:${port}`, replace: true });
await leaving;
await zone.handOver(world, (player, boarding) => tell(sockets.get(player), { ...boarding, unasked: true }));
await zone.close();
process.exit();
