// The node's HTTP gateway, and the pass that opens it.

const ANSWER_MS = 10_000;
const RETRY_MS = 1000;

/** A failed reply. Any other error means that the node was not reached. */
export class Refusal extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
  }
}

/** Moves a link's pass out of the address bar, to where this tab alone finds it again. */
export function takePass() {
  if (location.hash) {
    sessionStorage.setItem("pass", location.hash.slice(1));
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("pass") !== null;
}

async function post(path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("pass")}` };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}

export async function call(command, d = {}) {
  const response = await post(`/v1/${command}`, d, AbortSignal.timeout(ANSWER_MS));
  return response.json();
}

/** The entries of `world-list` or `player-list`, up to about `most`. */
export async function list(command, field, most) {
  const entries = [];
  let limit = 1000;
  for (let after = null; entries.length < most; ) {
    try {
      const page = await call(command, { limit, after });
      entries.push(...page[field]);
      after = page.next;
      if (after === null) break;
    } catch (error) {
      // How many worlds fit a page depends on their `meta`.
      if (error.code !== "too-large" || limit === 1) throw error;
      limit = Math.ceil(limit / 4);
    }
  }
  return entries;
}

/** Subscribes, and then gives the channels' events until the stream ends. */
export async function watch(channels, signal) {
  const response = await post("/watch", { channels }, signal);
  return events(response.body.pipeThrough(new TextDecoderStream()).getReader());
}

async function* events(reader) {
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

/** Runs `work` again a second after each end, good or bad, until `signal` aborts. */
export async function repeat(signal, work, failed) {
  while (!signal.aborted) {
    const round = new AbortController();
    try {
      await work(AbortSignal.any([signal, round.signal]));
    } catch (error) {
      if (!signal.aborted) failed(error);
    }
    round.abort();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
