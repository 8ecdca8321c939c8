// Does what the conformance runner asks, with the Node.js client. README.md has the protocol.

import { createInterface } from "node:readline";

import { Disconnected, Gatekeeper, Refusal, connect, json, positionAt } from "zonemesh";

const say = (line) => console.log(json.stringify(line));
const deliberate = new Error("a handler that fails stops no other");
const fault = (error) => say({ event: { from: "fault", error } });
const known = new Map();
let zone;

function listen(gatekeeper, from) {
  const remove = gatekeeper.add({ [from]: () => fault("a removed handler ran") });
  gatekeeper.add({
    [from]() {
      throw deliberate;
    },
  });
  gatekeeper.add({
    [from]: (event) => say({ event: { ...event, player: event.player?.id ?? event.player, error: event.error?.code } }),
  });
  remove();
}

function remember(player) {
  known.set(player.id, player);
  return player.arrival;
}

async function update({ keys, add, player, d }) {
  let tries = 0;
  const reply = await zone.update(keys, (read) => {
    tries++;
    const records = Object.entries(add).map(([key, coins]) => ({ key, value: (read[keys.indexOf(key)]?.value ?? 0) + coins }));
    if (records.some(({ value }) => value < 0)) return null;
    const payer = known.get(player);
    const price = Object.values(add).reduce((sum, coins) => sum + coins, 0);
    return { ...d, records, players: payer ? [payer.entry({ state: { coins: payer.state.coins - price } })] : [] };
  });
  return { ...reply, committed: Boolean(reply), tries };
}

const verbs = {
  async connect({ events, token, heartbeat }) {
    const gatekeeper = new Gatekeeper((error) => error === deliberate || error.message.startsWith("autosave leaves out") || fault(`${error}`));
    for (const from of events) listen(gatekeeper, from);
    zone = await connect({ gatekeeper, token, heartbeat });
    zone.closed.catch((error) => say({ event: { from: "closed", error: error.code } }));
    return { node: zone.node };
  },
  close: () => zone.close(),
  call: ({ c, d, durable }) => zone.call(c, d, { durable }),
  register: ({ world, address, d }) => zone.register({ world, address, ...d }),
  subscribe: ({ channel }) => zone.subscribe(channel),
  publish: ({ channel, data }) => zone.publish(channel, data),
  login: async ({ player, d }) => remember(await zone.login({ player, ...d })),
  claim: async ({ ticket }) => remember(await zone.claim(ticket)),
  set: ({ player, state }) => void (known.get(player).state = state),
  change: ({ player, field, value }) => void (known.get(player).state[field] = value),
  autosave: ({ every }) => zone.autosave(every),
  look: ({ player }) => ({ status: known.get(player).status, state: known.get(player).state }),
  players: () => ({ players: [...zone.players.keys()].sort(), connected: zone.connected }),
  save: ({ player, d }) => known.get(player).save(d),
  trade: ({ players }) => zone.save(...players.map((id) => known.get(id))),
  handoff: ({ player, world, d }) => known.get(player).handoff({ world, ...d }),
  party: ({ players, world }) =>
    zone.handoffParty(
      players.map((id) => known.get(id)),
      { world },
    ),
  "hand-over": ({ world }) => zone.handOver(world, () => {}),
  logout: ({ player, d }) => known.get(player).logout(d),
  speak: ({ player, speech }) => known.get(player).speak(speech),
  update,
  position: ({ course, at }) => positionAt(course, at),
};

async function perform(step) {
  try {
    return (await verbs[step.do](step)) ?? {};
  } catch (error) {
    if (error instanceof Refusal) return { ...error.fields, error: error.code };
    if (error instanceof Disconnected) return { error: "disconnected" };
    throw error;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const step = json.parse(line);
  perform(step).then((result) => say({ id: step.id, result }));
}
process.exit();
