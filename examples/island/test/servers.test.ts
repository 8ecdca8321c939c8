// The launcher, the login server and a zone, given what no page of ours would send.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { WebSocket } from "ws";
import { type Zone, connect } from "zonemesh";

import { Clans } from "../server/clans.js";
import { DROPS } from "../server/ground.js";
import type { Visitor } from "../server/visitor.js";
import { Bot, post } from "./bot.js";
import { Island, until } from "./island.js";

await test("on another address of this machine", async (t) => {
  const island = new Island({ ISLAND_HOST: "127.0.0.2" });
  t.after(() => island.dispose());
  const login = await island.link();
  assert.match(login, /^http:\/\/127\.0\.0\.2:/);
  const ann = await Bot.enter(login, "Ann");

  await t.test("a wrong password or a bad name is refused, with the cause", async () => {
    for (const [name, password, cause] of [
      ["aNN", "guess", /another password/],
      ["Cyd", "", /and a password/],
      ['"Cyd"', "sesame", /without quotation marks/],
      ["C".repeat(5_000), "sesame", /up to 24 characters/],
    ] as const) {
      assert.match((await post(login, "login", { name, password })).note ?? "", cause);
    }
  });

  await t.test("only a live session gets a ticket, and a ticket works once", async () => {
    const { session = "" } = await post(login, "login", { name: "Dee", password: "sesame" });
    const { address = "", ticket = "" } = await post(login, "ticket", { session });
    await (await Bot.board({ address, ticket })).hears(/"c":"welcome"/);
    const second = await Bot.board({ address, ticket });
    await until("the end of the second", () => second.socket.readyState === WebSocket.CLOSED);
    assert.deepEqual(second.news, []);
    await post(login, "logout", { session });
    for (const stale of [session, "made up"]) assert.match((await post(login, "ticket", { session: stale })).note ?? "", /Log in/);
  });

  await t.test("of two who reach for one thing, one gets it", async () => {
    const bob = await Bot.enter(login, "Bob");
    await ann.press("bag", "sword", "Drop");
    await until("the sword", () => [ann, bob].every((bot) => bot.rows("ground").length > 0));
    const answers = await Promise.all([ann, bob].map((bot) => bot.press("ground", "sword", "Take")));
    assert.equal(answers.filter((answer) => answer.includes("You pick up sword")).length, 1);
    assert.equal([ann, bob].flatMap((bot) => bot.rows("bag")).filter(({ text }) => text === "sword").length, 2);
  });

  await t.test("on littered ground, the oldest drop makes room", async () => {
    await ann.press("bag", "straw hat", "Drop");
    for (let dropped = 0; dropped < DROPS; dropped++) {
      if (dropped % 10 === 0) ann.send({ c: "say", speech: "#give 10 wizard hat" });
      await ann.press("bag", "wizard hat", "Drop");
    }
    await until("the straw hat to go", () => ann.rows("ground").filter(({ text }) => text === "wizard hat").length === DROPS);
    assert.deepEqual((await island.call("container-get", { container: "ground/Harbour/drop/0" })).items.map(({ kind }) => kind), ["wizard hat"]);
  });

  await t.test("the zone decides: nobody trades from afar, or walks into the sea", async () => {
    // She may have been told the same of the sword.
    ann.news.length = 0;
    ann.send({ c: "press", panel: "place", row: "cloak 0000000000000000", button: "Buy for 24", fields: {} });
    await ann.hears(/no longer there/);
    ann.send({ c: "walk", x: -50, z: 11.5 });
    await ann.hears(/"name":"Ann".*"endPoint":\{"x":0\.5,"y":0,"z":11\.5\}/);
  });

  await t.test("what is no order closes that socket, and no other", async () => {
    const press = '{"c":"press","n":1,"panel":"bag","row":"a","button":"b","fields":{"Coins":1}}';
    for (const junk of ["{", "null", '{"c":"constructor"}', '{"c":"walk","n":1,"x":"1","z":1}', press, '{"c":"enter","ticket":"again"}', " ".repeat(9_000)]) {
      const bot = await Bot.enter(login, "Cyd");
      bot.socket.send(junk);
      await until(`the end after ${junk.trim()}`, () => bot.socket.readyState === WebSocket.CLOSED);
    }
    ann.send({ c: "say", speech: "still here" });
    await ann.hears(/still here/);
  });

  await t.test("no coin is stranded in a clan that ends, whenever it is paid in", async (t) => {
    const read = (file: string) => readFileSync(join(island.folder, "alpha", file), "utf8");
    const zone = await connect({ address: /^listen = "(.+)"/m.exec(read("peers.toml"))?.[1], token: read("keys/zone.token") });
    t.after(() => zone.close());
    await zone.register({ world: "Keep", address: "127.0.0.1:1" });
    const member = async (id: string) => {
      const player = await zone.login({ player: id });
      const key = { player: id, epoch: player.epoch };
      await zone.call("coins-grant", { ...key, coins: 50 });
      return { player, key } as Visitor;
    };
    const [eve, fay, clans] = [await member("eve"), await member("fay"), new Clans(zone)];
    await clans.found(eve, "Moles");
    await clans.join(fay, "Moles");
    const clan = (await clans.of(eve)) ?? assert.fail();
    const overtaken: Zone["update"] = async (keys, decide) => {
      await clans.payIn(fay, clan, 7);
      await clans.leave(fay, clan);
      return await zone.update(keys, decide);
    };
    await new Clans({ call: zone.call.bind(zone), update: overtaken }).leave(eve, clan);
    await assert.rejects(clans.payIn(fay, clan, 1), /not in that clan/);
    assert.deepEqual([await clans.coins(clan), (await zone.call("inventory", { player: "eve" })).coins], [0, 37]);
  });

  await t.test("a second launcher leaves a running island alone", async (t) => {
    const second = new Island({ ISLAND_DIR: island.folder });
    t.after(() => second.dispose());
    await second.assertEndsClean(1);
    assert.match(second.output, /is running; stop it/);
  });

  await t.test("Ctrl-C leaves no process while a zone is just being started on demand", async () => {
    const asked = island.call("world-resolve", { world: "Crag", start: true }).catch(String);
    await until("the instance", async () => (await island.call("instance-list", { template: "wilds" })).instances.length > 0);
    await Promise.all([island.pressCtrlC(), asked]);
    await island.assertEndsClean(0);
  });

  await t.test("--fresh forgets every player", async () => {
    island.start("--fresh");
    assert((await post(await island.link(), "login", { name: "Ann", password: "another" })).session);
  });
});

await test("Ctrl-C during the start leaves no process", async (t) => {
  const island = new Island();
  t.after(() => island.dispose());
  await until("the first node", () => island.pid("alpha"));
  await island.pressCtrlC();
  await island.assertEndsClean(0);
});

await test("a missing zonemesh is named, with the remedy", async (t) => {
  const island = new Island({ ZONEMESH: "/no/such/zonemesh" });
  t.after(() => island.dispose());
  await island.assertEndsClean(1);
  assert.match(island.output, /^error: ZONEMESH names \/no\/such\/zonemesh, which does not exist; set it/);
});
