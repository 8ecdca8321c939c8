// The way in and out of a zone. Only a ticket gets a page in; anyone else is sent to the login server.

import { statSync } from "node:fs";

import { type WebSocket, WebSocketServer } from "ws";

import type { Order } from "../shared/messages.js";
import { LOGIN_WORLD } from "../shared/rules.js";
import { built } from "./built.js";
import { readOrder } from "./orders.js";
import { Visitor } from "./visitor.js";
import { serve } from "./web.js";
import type { World } from "./world.js";

const ORDER_BYTES = 2_048;
const ORDERS_A_SECOND = 20;
const WAITING_ORDERS = 32;
const TICKET_MS = 30_000;
const POLICY_VIOLATION = 1008;
const BUILT = statSync(built("server/zone.js")).mtimeMs;

export async function openDoor(world: World): Promise<void> {
  const { zone, visitors } = world;
  const server = await serve(async (_, response) => {
    const { address } = await zone.call("world-resolve", { world: LOGIN_WORLD });
    response.writeHead(303, { location: `http://${address}/` }).end();
  });
  new WebSocketServer({ server, maxPayload: ORDER_BYTES }).on("connection", (socket) => attend(world, socket));

  zone.gatekeeper.add({
    evict: ({ player, epoch, reason, by_login }) => {
      const visitor = visitors.get(player);
      if (visitor?.player.epoch === epoch && reason === "kicked") visitor.dismiss({ c: "leave", why: by_login ? "elsewhere" : "kicked" });
    },
    "player-lost": ({ player }) => {
      const visitor = visitors.get(player.id);
      if (visitor?.player !== player) return;
      visitor.dismiss();
      remove(world, visitor);
    },
    // A new build has this world's name. To a page, that is one more crossing.
    "world-replaced": () =>
      zone.handOver(world.name, ({ id }, { address, ticket }) => visitors.get(id)?.dismiss({ c: "go", address, ticket })),
  });
}

function attend(world: World, socket: WebSocket): void {
  let visitor: Visitor | undefined;
  let knocked = false;
  let [second, orders, waiting] = [0, 0, 0];
  const patience = setTimeout(() => socket.terminate(), TICKET_MS);

  const obey = async (order: Order | undefined, hasty: boolean) => {
    if (!order || (order.c === "enter") === knocked) return socket.close(POLICY_VIOLATION, "that is no order");
    if (order.c === "enter") {
      knocked = true;
      clearTimeout(patience);
      visitor = await admit(world, socket, order.ticket);
      return;
    }
    if (!visitor) return;
    if (hasty || visitor.swamped || waiting >= WAITING_ORDERS) {
      visitor.tell({ c: "heard", n: order.n });
      visitor.tell({ c: "pressed" });
      return visitor.notice("Not so fast.");
    }
    // If a crossing takes them away, the page sends the next zone whatever this one has not heard.
    waiting++;
    await visitor.trip;
    waiting--;
    if (!visitor.mayAct) return;
    visitor.tell({ c: "heard", n: order.n });
    world.emit("wish", visitor, order);
  };
  socket.on("message", (data: Buffer) => {
    const now = Math.floor(performance.now() / 1000);
    [second, orders] = [now, now === second ? orders + 1 : 1];
    world.background(obey(readOrder(data.toString()), orders > ORDERS_A_SECOND));
  });
  socket.on("error", () => socket.terminate());
  socket.on("close", () => clearTimeout(patience));
}

async function admit(world: World, socket: WebSocket, ticket: string): Promise<Visitor | undefined> {
  const { zone, name, land } = world;
  const player = await zone.claim(ticket).catch(() => undefined);
  if (!player) return void socket.close();
  if (socket.readyState !== socket.OPEN) return void (await player.logout());

  const visitor = new Visitor(player, socket);
  socket.on("close", () => {
    remove(world, visitor);
    visitor.do(() => player.logout());
  });
  world.visitors.set(player.id, visitor);
  visitor.tell({ c: "welcome", name: player.name, world: name, node: zone.node, built: BUILT, now: Date.now(), chart: land.chart });
  world.emit("arrive", visitor);
  return visitor;
}

function remove(world: World, visitor: Visitor): void {
  if (world.visitors.get(visitor.player.id) !== visitor) return;
  world.visitors.delete(visitor.player.id);
  world.emit("depart", visitor);
}
