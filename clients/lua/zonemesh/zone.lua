-- A zone's side of the mesh. Every request goes through `call`; the other methods spell one out.
--
-- Handlers and callbacks run only inside `poll`, or at once for an outcome that is already there.

local Holdings = require("zonemesh.holdings")
local Request = require("zonemesh.request")
local Session = require("zonemesh.session")
local Standing = require("zonemesh.standing")
local Timers = require("zonemesh.timers")
local autosave = require("zonemesh.autosave")
local fold = require("zonemesh.names").fold
local hand_over = require("zonemesh.handover")
local json = require("zonemesh.json")
local protocol = require("zonemesh.protocol")
local tables = require("zonemesh.tables")
local update = require("zonemesh.update")
local watch_for_silence = require("zonemesh.silence")

local merged = tables.merged
local UNRECORDED = tables.set(protocol.unrecorded)

---@class zonemesh.Options
---@field address? string A host and port, or a socket's path. By default ZONEMESH_ADDRESS.
---@field token? string By default ZONEMESH_TOKEN.
---@field role? "zone"|"operator"
---@field heartbeat? number The node drops a zone that is not polled for so many seconds.
---@field run_id? string A new process with the same one ends the old one's run at once.
---@field log? fun(line: string) By default, lines go to standard error.

---@class zonemesh.PlayerLostEvent
---@field player zonemesh.Player
---@field reason "kicked"|"superseded"|"missing"|"unregistered"

---@class zonemesh.WorldLostEvent
---@field world string
---@field error zonemesh.Failure

---@class zonemesh.DisconnectedEvent
---@field error zonemesh.Failure

---@class zonemesh.ResumedEvent

---@class zonemesh.NodeSilentEvent

---@class zonemesh.NodeBackEvent

---@class zonemesh.Zone: zonemesh.Overloads
---@field players table<string, zonemesh.Player> Those whom the zone holds, frozen or not, by id.
---@field opened zonemesh.Request<zonemesh.SignInReply> Fails if the first connection does.
---@field closed zonemesh.Request<true> Fails if the zone ends without `close`, as for a bad token.
---@field _log fun(line: string)
---@field _timers zonemesh.Timers
---@field _session zonemesh.Session
---@field _holdings zonemesh.Holdings
---@field _standing zonemesh.Standing
---@field _handlers table<string, fun(event: table)[]>
---@field _autosave fun(seconds?: number, collect?: fun())
---@field _welcome? table
---@field _closing? zonemesh.Request<true>
---@field _poller? thread|true What is inside `poll` now.
local Zone = {}
Zone.__index = Zone

---@return zonemesh.Retry
local function retry_of(command, durable)
  -- A resumed zone has registered the world again, so the stored reply would be untrue.
  if command == "world-unregister" then return "as-it-is" end
  return UNRECORDED[command] and not durable and "never" or "with-op"
end

local function entries_of(players)
  local entries = json.array()
  for index, player in ipairs(players) do entries[index] = player:entry() end
  return entries
end

---@param transport zonemesh.Transport
---@param options zonemesh.Options
---@return zonemesh.Zone
function Zone.new(transport, options)
  local token = (options.token or os.getenv("ZONEMESH_TOKEN") or ""):match("%S+")
  if not token then error("no token: set ZONEMESH_TOKEN to a line of keys/zone.token", 0) end
  local self = setmetatable({ _handlers = {}, _standing = Standing.new() }, Zone)
  self._log = options.log or function(line) io.stderr:write("zonemesh: ", line, "\n") end
  self._timers = Timers.new(transport.clock, transport.unique())
  self._holdings, self._autosave = Holdings.new(self), autosave(self)
  self.players = self._holdings.players
  self.opened, self.closed = Request.new(self), Request.new(self)
  local credentials = {
    role = options.role or "zone",
    token = token,
    run_id = options.run_id,
    heartbeat = options.heartbeat and math.ceil(options.heartbeat * 1000),
  }
  self._session = Session.new(transport, self._timers, credentials, {
    restore = function() self:_restore() end,
    signed_in = function(welcome) self:_signed_in(welcome) end,
    event = function(event) self:_hear(event) end,
    disconnected = function(cause) self:_tell({ from = "disconnected", error = cause }) end,
    closed = function(cause) self:_closed(cause) end,
  })
  if options.heartbeat then self:_ping(options.heartbeat / 3) end
  watch_for_silence(self)
  return self
end

---Sends, receives, and runs handlers and callbacks. Call it in each turn of the game's loop.
---@param seconds? number How long it may wait for something to happen. By default it never blocks.
function Zone:poll(seconds)
  if self._poller then error("a handler or a callback cannot poll or wait", 2) end
  self._poller = coroutine.running() or true
  -- Ctrl-C is an error that can come anywhere, and the game may still want to close the zone.
  local ok, problem = pcall(function()
    self._session:poll(self._timers:idle(seconds or 0))
    self._timers:run()
  end)
  self._poller = nil
  if not ok then error(problem, 0) end
end

---@return boolean
function Zone:is_connected()
  return self._session.phase == "online"
end

-- Under this name, `on` and `call` do not hide the types that `protocol.lua` gives them.
local Overloaded = Zone --[[@as table]]

---Adds a handler behind those that the event has, and returns a function that removes it.
function Overloaded:on(event, handler)
  local function added(...) return handler(...) end
  -- A new list each time, since the old one may be in use.
  self._handlers[event] = merged(self._handlers[event])
  table.insert(self._handlers[event], added)
  return function()
    local kept = {}
    for _, other in ipairs(self._handlers[event]) do
      if other ~= added then kept[#kept + 1] = other end
    end
    self._handlers[event] = kept
  end
end

---Sends any command. While the node is away it waits, and it takes effect only once.
function Overloaded:call(command, fields, options)
  local request = Request.new(self)
  self:_ask(command, fields or {}, options and options.durable, function(outcome)
    if outcome.status then request:_settle(outcome) else request:_settle(nil, outcome) end
  end)
  return request
end

---@param world string
---@param address string Where game clients connect.
---@param settings? table
---@return zonemesh.Request<zonemesh.WorldRegisterReply>
function Zone:register(world, address, settings)
  return self:call("world-register", merged({ world = world, address = address }, settings))
end

---@param channel string
---@return zonemesh.Request<zonemesh.SubscribeReply>
function Zone:subscribe(channel)
  return self:call("subscribe", { channel = channel })
end

---@param channel string
---@param data any
---@param options? { durable: boolean }
---@return zonemesh.Request<zonemesh.PublishReply>
function Zone:publish(channel, data, options)
  if data == nil then data = json.null end
  return self:call("publish", { channel = channel, data = data }, options)
end

---Fetches a player from the vault. The game has checked who they are.
---@param player string|integer
---@param fields? table
---@return zonemesh.Request<zonemesh.Player>
function Zone:login(player, fields)
  return self:_admit("login", merged({ player = player }, fields))
end

---Takes the player whose ticket this is, and waits if their record is still on its way.
---@param ticket string|{ player: string } The table is for a world with `claim_by_player`.
---@return zonemesh.Request<zonemesh.Player>
function Zone:claim(ticket)
  return self:_admit("claim", type(ticket) == "table" and ticket or { ticket = ticket })
end

---Saves all of these players or none: both sides of a trade, for one.
---@param ... zonemesh.Player
---@return zonemesh.Request<zonemesh.SaveReply>
function Zone:save(...)
  return self:call("save", { players = entries_of({ ... }) })
end

---From now on, saves the players whose state has changed, in one request. Nil stops it.
---@param seconds? number
---@param collect? fun() Runs before each round, for a game that keeps its states elsewhere.
function Zone:autosave(seconds, collect)
  if seconds ~= nil and (type(seconds) ~= "number" or seconds ~= seconds or seconds <= 0) then
    error("`autosave` takes a number of seconds above 0, or nil", 2)
  end
  self._autosave(seconds, collect)
end

---Moves all of these players or none.
---@param players zonemesh.Player[]
---@param world? string
---@param fields? table
---@return zonemesh.Request<zonemesh.HandoffPartyReply>
function Zone:handoff_party(players, world, fields)
  local party = { world = world, players = entries_of(players) }
  return self:call("handoff-party", merged(party, fields))
end

---Reads the records, commits what `decide` makes of them, and starts again if one has changed.
---`decide` may run many times, so it must change nothing itself. Giving up is the value false.
---@param keys string[]
---@param decide zonemesh.Decide
---@return zonemesh.Request<zonemesh.CommitReply|false>
function Zone:update(keys, decide)
  if type(keys) ~= "table" then error("`update` takes a list of keys, also for one key", 2) end
  return update(self, merged(keys), decide)
end

---For `world-replaced`: hands each player of that world to its successor, late ones too.
---It ends once nobody is left, and no ticket to this zone is good any more.
---@param world string
---@param redirect zonemesh.Redirect
---@return zonemesh.Request<true>
function Zone:hand_over(world, redirect)
  return hand_over(self, world, redirect)
end

---Logs everyone out, unregisters the worlds and disconnects.
---It waits the `resume` time for a node that is away, and fails if a state was not saved.
---@return zonemesh.Request<true>
function Zone:close()
  if self._closing then return self._closing end
  local request, unanswered, failure = Request.new(self), 1, nil
  self._closing = request
  local function answered(outcome)
    if not outcome.status and outcome.error ~= "not-yours" and outcome.error ~= "no-such-world" then
      failure = failure or outcome
    end
    unanswered = unanswered - 1
    if unanswered > 0 then return end
    self._session:close()
    request:_settle(not failure or nil, failure)
  end
  -- These pass a full queue.
  local function send(command, fields)
    unanswered = unanswered + 1
    self:_send(command, fields, retry_of(command), answered)
  end
  for _, player in ipairs(tables.values(self.players)) do
    send("logout", Holdings.farewell(player))
  end
  for _, world in ipairs(self._standing:world_names()) do
    send("world-unregister", { world = world })
  end
  self._timers:after(self:_timeout("resume"), function() self._session:close() end)
  answered({ status = true })
  return request
end

---One of the node's timeouts, in seconds.
function Zone:_timeout(name)
  return self._welcome and self._welcome.timeouts[name] / 1000 or 0
end

function Zone:_admit(command, fields)
  local request = Request.new(self)
  local function settle(outcome)
    if outcome.error == "in-transit" then return self:_ask(command, fields, false, settle) end
    if not outcome.status then return request:_settle(nil, outcome) end
    local player = self.players[outcome.player]
    if not request:_settle(player) then self:_release(player:entry()) end
  end
  self:_ask(command, fields, false, settle)
  return request
end

---Sends a request of the game's, if there is room.
function Zone:_ask(command, fields, durable, settle)
  self:_send(command, fields, retry_of(command, durable), settle, self._session:check_room())
end

---Calls `settle` once: with the reply, or with `failure` or another that keeps the request here.
function Zone:_send(command, given, retry, settle, failure)
  local fields, busy = self._holdings:screen(command, given)
  local function resume() self:_send(command, fields, retry, settle) end
  if not (failure or busy) and self._holdings:defer(command, fields, resume) then return end
  local note_standing, note_holdings
  failure = failure or busy or self._session:send(command, fields, retry, function(outcome)
    note_standing(outcome)
    note_holdings(outcome)
    settle(outcome)
  end)
  if failure then return settle(failure) end
  note_standing = self._standing:watch(command, fields)
  note_holdings = self._holdings:watch(command, fields)
end

---Sends a logout that nobody waits for.
function Zone:_release(entry)
  self:_send("logout", entry, "with-op", function(outcome) self:_check(outcome) end)
end

---Logs the failure of a request of the library's own, unless the game learns of it anyway.
function Zone:_check(outcome)
  if not outcome.status and outcome.error ~= "disconnected" and outcome.error ~= "not-yours" then
    self:_report(outcome)
  end
end

function Zone:_report(failure)
  self._log("a request has failed: " .. Request.describe(failure))
end

---Runs the game's code, whose failure must stop nothing else.
function Zone:_guard(callback, a, b, c)
  local ok, problem = xpcall(function() return callback(a, b, c) end, debug.traceback)
  if not ok then self._log("a handler has failed: " .. tostring(problem)) end
end

function Zone:_ping(seconds)
  if self._session.phase == "closed" then return end
  if self:is_connected() then self:_send("ping", {}, "never", function() end) end
  self._timers:after(seconds, function() self:_ping(seconds) end)
end

function Zone:_signed_in(welcome)
  self._welcome = welcome
  Request._settle(self.opened, welcome)
end

function Zone:_closed(cause)
  self._holdings:closed()
  self._standing = Standing.new()
  if not self._welcome then
    local failure = cause or Request.failure("disconnected", "the zone is closed")
    Request._settle(self.opened, nil, failure)
    -- One line in the log is enough.
    self.closed:done(function() end)
  end
  Request._settle(self.closed, not cause or nil, cause)
end

function Zone:_restore()
  if not self._welcome then return end
  local standing, unanswered = self._standing, 1
  local function restored(outcome)
    if outcome.error == "disconnected" then return end
    unanswered = unanswered - 1
    if unanswered == 0 then self:_tell({ from = "resumed" }) end
  end
  local function send(command, fields)
    unanswered = unanswered + 1
    self:_send(command, fields, "never", function(outcome)
      if command == "world-register" and not outcome.status and outcome.error ~= "disconnected" then
        standing.worlds[fold(fields.world)] = nil
        self._holdings:reconcile(fields.world, {})
        self:_tell({ from = "world-lost", world = fields.world, error = outcome })
      else
        self:_check(outcome)
      end
      restored(outcome)
    end)
  end
  for _, settings in pairs(standing.worlds) do send("world-register", settings) end
  for _, player in pairs(self.players) do
    if player._course then send(player._course[1], player._course[2]) end
  end
  for _, subscription in pairs(standing.channels) do send("subscribe", subscription) end
  for _, watch in pairs(standing.watches) do send("record-watch", watch) end
  -- So that a zone with nothing to restore is told too.
  self:_send("ping", {}, "never", restored)
end

function Zone:_hear(event)
  self._standing:heard(event)
  -- Handlers come first, so that those of `evict` can bring the player's state up to date.
  self:_tell(event)
  if event.from == "evict" then self._holdings:evict(event) end
end

function Zone:_tell(event)
  for _, handler in ipairs(self._handlers[event.from] or {}) do self:_guard(handler, event) end
end

return Zone
