-- Does what the conformance runner asks, with the Lua client. README.md has the protocol.

local merged = require("zonemesh.tables").merged
local socket = require("socket")
local zonemesh = require("zonemesh")

local json = zonemesh.json
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
-- This way of reading a pipe does not block, but never sees its end either.
local input = assert(require("socket.serial")("/dev/stdin"))
local SILENCE_SECONDS = 120

local zone
local known, requests = {}, {}

local function say(line)
  io.stdout:write(json.encode(line), "\n")
  io.stdout:flush()
end

local function or_null(value)
  if value == nil then return json.null end
  return value
end

local function report(event)
  local player = type(event.player) == "table" and event.player.id or event.player
  say({ event = merged(event, { player = player, error = event.error and event.error.error }) })
end

local function log(line)
  if line:find("stops no other") or line:find("^autosave leaves out") then return end
  say({ event = { from = "fault", error = line } })
end

local function arrival(player)
  known[player.id] = player
  return merged(player.arrival, { state = or_null(player.state) })
end

-- Each verb returns its result, or a request and what makes the result of its value.
local verbs = {}

function verbs.connect(step)
  local heartbeat = step.heartbeat and step.heartbeat / 1000
  zone = zonemesh.connect({ token = step.token, heartbeat = heartbeat, log = log })
  for _, event in ipairs(step.events) do
    local remove = zone:on(event, function() log("a removed handler has run") end)
    zone:on(event, function() error("a handler that fails stops no other") end)
    zone:on(event, report)
    remove()
  end
  zone.closed:done(function(_, _, failure)
    if failure then report({ from = "closed", error = failure }) end
  end)
  return zone.opened
end

function verbs.update(step, payer)
  local tries = 0
  local function decide(read)
    tries = tries + 1
    local had, records, price = {}, {}, 0
    for index, key in ipairs(step.keys) do had[key] = read[index].value end
    for key, coins in pairs(step.add) do
      local value = (had[key] or 0) + coins
      if value < 0 then return nil end
      records[#records + 1], price = { key = key, value = value }, price + coins
    end
    local players = payer and { payer:entry({ state = { coins = payer.state.coins - price } }) }
    return merged(step.d, { records = records, players = players })
  end
  return zone:update(step.keys, decide), function(reply)
    return merged(reply or {}, { committed = reply ~= false, tries = tries })
  end
end

function verbs.players()
  local ids = json.array()
  for id in pairs(zone.players) do ids[#ids + 1] = id end
  table.sort(ids)
  return { players = ids, connected = zone:is_connected() }
end

function verbs.set(step, player)
  if step.state == json.null then player.state = nil else player.state = step.state end
end

function verbs.close() return zone:close(), function() return {} end end
function verbs.cancel(step) requests[step.request]:cancel() end
function verbs.call(step) return zone:call(step.c, step.d, { durable = step.durable }) end
function verbs.register(step) return zone:register(step.world, step.address, step.d) end
function verbs.subscribe(step) return zone:subscribe(step.channel) end
function verbs.publish(step) return zone:publish(step.channel, step.data) end
function verbs.login(step) return zone:login(step.player, step.d), arrival end
function verbs.claim(step) return zone:claim(step.ticket), arrival end
function verbs.change(step, player) player.state[step.field] = step.value end
function verbs.autosave(step) zone:autosave(step.every / 1000) end
function verbs.look(_, player) return { status = player.status, state = or_null(player.state) } end
function verbs.save(step, player) return player:save(step.d) end
function verbs.trade(_, _, party) return zone:save(unpack(party)) end
function verbs.handoff(step, player) return player:handoff(step.world, step.d) end
function verbs.party(step, _, party) return zone:handoff_party(party, step.world) end
verbs["hand-over"] = function(step)
  return zone:hand_over(step.world, function() end), function() return {} end
end

function verbs.logout(step, player) return player:logout(step.d) end
function verbs.speak(step, player) return player:speak(step.speech) end
function verbs.position(step) return zonemesh.position_at(step.course, step.at) end

local function answer(step)
  local party = {}
  for index, id in ipairs(step.players or {}) do party[index] = known[id] end
  local result, convert = verbs[step["do"]](step, known[step.player], party)
  if result and result.wait then
    requests[step.id] = result
    local value, _, failure = result:wait()
    result = failure or (convert and convert(value)) or value
  end
  say({ id = step.id, result = result or {} })
end

input:settimeout(0)
local started, last = "", socket.gettime()
while socket.gettime() < last + SILENCE_SECONDS do
  local line, _, part = input:receive("*l", started)
  started = part or ""
  if line then
    last = socket.gettime()
    coroutine.wrap(answer)(json.decode(line))
  else
    if zone then zone:poll() end
    socket.select({ input }, nil, 0.005)
  end
end
