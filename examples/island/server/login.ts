// The login server. It serves the page, trades a password for a session, and a session for a ticket to
// where the player last stood. A page that has lost its zone comes here for another ticket.

import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";

import { MeshError, connect, isRefusal } from "zonemesh";

import { HOME, MAP, NAME } from "../shared/rules.js";
import { Accounts } from "./accounts.js";
import { built } from "./built.js";
import type { State } from "./visitor.js";
import { ADDRESS, WORLD, exitWhenAsked, serve } from "./web.js";

const FORM_BYTES = 2_048;
const FILES = new Map([
  ["/", { file: "index.html", type: "text/html" }],
  ["/main.js", { file: "main.js", type: "text/javascript" }],
  ["/style.css", { file: "style.css", type: "text/css" }],
]);
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'self'; connect-src 'self' ws:; img-src data:",
};

type Answer = [status: number, body: object];

const BAD_FORM: Answer = [400, { note: "Give a name of up to 24 characters, without quotation marks, and a password." }];
const NAME_TAKEN: Answer = [403, { note: "That name belongs to someone with another password." }];
const BANNED: Answer = [403, { note: "An operator has banned you for now." }];
const EXPIRED: Answer = [403, { note: "You have been away for long. Log in to carry on." }];
/** The page asks again by itself after these. */
const FULL: Answer = [503, { note: "The island is full. You go ashore as soon as there is room." }];
const AWAY: Answer = [503, { note: "Part of the island is out of reach. Nothing is lost, and you carry on when it is back." }];

const zone = await connect<State>();
const accounts = new Accounts(zone);

async function logIn(form: URLSearchParams): Promise<Answer> {
  const [name, password] = [form.get("name")?.trim() ?? "", form.get("password")];
  if (!NAME.test(name) || !password) return BAD_FORM;
  const session = await accounts.logIn(name, password);
  return session ? [200, { session }] : NAME_TAKEN;
}

async function board(session: string): Promise<Answer> {
  const holder = await accounts.holderOf(session);
  if (!holder) return EXPIRED;
  const player = await zone.login({ ...holder, kick: true });
  try {
    const { address, ticket } = await player.handoff({ map: MAP, ...(player.state?.at ?? HOME), y: 0 });
    return [200, { address, ticket }];
  } finally {
    if (player.status === "held") await player.logout();
  }
}

async function answer(request: IncomingMessage): Promise<Answer> {
  if (!(Number(request.headers["content-length"]) <= FORM_BYTES)) return BAD_FORM;
  const form = new URLSearchParams(await text(request));
  const session = form.get("session") ?? "";
  if (!zone.connected) return AWAY;
  try {
    if (request.url === "/login") return await logIn(form);
    if (request.url === "/ticket") return await board(session);
    if (request.url !== "/logout") return [404, { note: "There is no such request." }];
    await accounts.logOut(session);
    return [200, {}];
  } catch (error) {
    if (isRefusal(error, "name-taken")) return NAME_TAKEN;
    if (isRefusal(error, "bad-request")) return BAD_FORM;
    if (isRefusal(error, "banned")) return BANNED;
    if (isRefusal(error, "world-full")) return FULL;
    if (!(error instanceof MeshError) || isRefusal(error, "start-failed")) console.error(error);
    return AWAY;
  }
}

await serve(async (request, response) => {
  const send = (status: number, type: string, body: string | Buffer) =>
    response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
  if (request.method === "POST") {
    const [status, body] = await answer(request);
    return send(status, "application/json", JSON.stringify(body));
  }
  // Read each time, so that a reload gets the newest build.
  const { file, type } = FILES.get(request.url?.split("?")[0] ?? "") ?? {};
  return type ? send(200, type, await readFile(built(`page/${file}`))) : send(404, "text/plain", "There is no such page.");
});
exitWhenAsked(zone);
await zone.register({ world: WORLD, address: ADDRESS, login: true });
