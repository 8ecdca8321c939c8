// What happens as it happens: handoffs, and one channel's chat.

import { Refusal, call, repeat, watch } from "./api.js";
import { byId, html, onSubmit, plain, written } from "./dom.js";
import { follow, listPlayers } from "./mesh.js";
import { fly } from "./picture.js";
import { place } from "./worlds.js";

const MOST_LINES = 100;
const MOST_CHARS = 500;
const FRAME_MS = 100;
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

/** A list with the newest line first. However fast lines come, only those that stay are built. */
class Feed {
  #waiting = [];

  constructor(id) {
    this.list = byId(id);
  }

  add(build) {
    if (this.#waiting.push([new Date(), build]) === 1) setTimeout(() => this.#show(), FRAME_MS);
    if (this.#waiting.length > MOST_LINES) this.#waiting.shift();
  }

  note(text) {
    this.add(() => [html("span", "warn", plain(text))]);
  }

  clear() {
    this.#waiting = [];
    this.list.replaceChildren();
  }

  #show() {
    for (const [time, build] of this.#waiting.splice(0)) {
      this.list.prepend(html("li", "", html("time", "", CLOCK.format(time)), ...build()));
    }
    while (this.list.childElementCount > MOST_LINES) this.list.lastChild.remove();
  }
}

const handoffs = new Feed("handoffs");
const chat = new Feed("chat");

export async function followPlayers(signal) {
  // The list is read after subscribing, so that no change falls between the two.
  const events = await watch(["$players"], signal);
  await listPlayers();
  for await (const event of events) {
    if (event.player === undefined) return;
    const before = follow(event);
    if (event.from !== "player-moved") continue;
    fly(before?.node, event.node);
    handoffs.add(() => {
      const from = before && before.world !== event.world;
      const way = [from ? place(before) : "", html("span", "faint", " → "), place(event)];
      return [html("b", "", written(event.name)), html("span", "", ...way)];
    });
  }
}

let channel = "global";
let tuned = new AbortController();

export function followChat(signal, failed) {
  tuned.abort();
  const mine = (tuned = new AbortController());
  const listen = async (round) => {
    const events = await watch([channel], round);
    byId("chat").dataset.channel = channel;
    for await (const event of events) chat.add(() => said(event));
  };
  repeat(AbortSignal.any([signal, mine.signal]), listen, (error) => {
    if (error.code !== "bad-request") return failed(error);
    chat.note(error.message);
    mine.abort();
  });
}

function said(event) {
  const cut = (text) => written(text.length > MOST_CHARS ? `${text.slice(0, MOST_CHARS)}…` : text);
  if (event.from === "gap") return [html("span", "warn", `Lines from ${event.node} may be missing.`)];
  if (event.from === "speech") {
    const world = html("small", "", written(event.world));
    return [html("span", "", html("b", "", written(event.name)), " ", world, " ", cut(event.speech))];
  }
  const body = event.from === "message" ? event.data : event;
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return [html("span", "", html("small", "", event.from), " ", cut(text))];
}

/** `retune` is called when another channel has been picked. */
export function startChat(retune) {
  onSubmit("tune", () => {
    channel = byId("channel").value.trim();
    chat.clear();
    retune();
  });
  onSubmit("say", async () => {
    const field = byId("message");
    try {
      await call("publish", { channel, data: field.value });
      field.value = "";
    } catch (error) {
      chat.note(error instanceof Refusal ? error.message : "The node did not answer.");
    }
  });
}
