-- A player, for as long as this zone holds them at one epoch.

local json = require("zonemesh.json")
local tables = require("zonemesh.tables")

---Made by `login` and `claim`. The `fields` of a call are further fields of its request.
---@class zonemesh.Player
---@field id string
---@field name string
---@field epoch integer
---@field world string
---@field arrival zonemesh.LoginReply|zonemesh.ClaimReply The reply that brought them.
---@field state any Yours to change. It goes with each save, handoff and logout. At first it is nil.
---@field status "held"|"frozen"|"gone" Only a held player may act.
---@field _zone zonemesh.Zone
---@field _stateless boolean A guest must never be sent with a state, not even a null one.
---@field _saved? string The state that the node has, as JSON, if that is known.
---@field _departures integer Their undecided handoffs and logouts.
---@field _logouts integer
---@field _saves integer Their unanswered saves.
---@field _trades integer Those of them together with others.
---@field _commits integer
---@field _exchanges integer How many requests have had their state as one half of something.
---@field _exchanges_saved integer The same, at their last save.
---@field _half? string|false Their state in the last exchange, as JSON, if that was a save.
---@field _missing? boolean The node does not hold them. An undecided departure may yet tell why.
---@field _course? [string, table] The last that the node took. It keeps none across a restart.
---@field _troubled? boolean The log has been told why autosave leaves them out.
local Player = {}
Player.__index = Player

---@param zone zonemesh.Zone
---@param arrival table
---@return zonemesh.Player
function Player.new(zone, arrival)
  return setmetatable({
    id = arrival.player,
    name = arrival.name,
    epoch = arrival.epoch,
    world = arrival.world,
    arrival = arrival,
    state = arrival.state,
    status = "held",
    _zone = zone,
    _stateless = arrival.state == nil,
    _saved = json.encode(arrival.state),
    _departures = 0,
    _logouts = 0,
    _saves = 0,
    _trades = 0,
    _commits = 0,
    _exchanges = 0,
    _exchanges_saved = 0,
  }, Player)
end

---The player as an entry of `save`, `commit` or `handoff-party`, by default as they are.
---@param fields? table
---@return zonemesh.SaveRequestPlayers
function Player:entry(fields)
  local entry = { player = self.id, epoch = self.epoch, state = self.state }
  self._stateless = self._stateless and self.state == nil
  if self.state == nil and not self._stateless then entry.state = json.null end
  return tables.merged(entry, fields)
end

---Succeeds once the state is on disk.
---@param fields? table
---@return zonemesh.Request<zonemesh.SaveReply>
function Player:save(fields)
  return self._zone:call("save", { players = { self:entry(fields) } })
end

---Gives the ticket once the player has left. After a refusal they have not.
---@param world? string
---@param fields? table
---@return zonemesh.Request<zonemesh.HandoffReply>
function Player:handoff(world, fields)
  return self._zone:call("handoff", tables.merged(self:entry(fields), { world = world }))
end

---@param fields? table
---@return zonemesh.Request<zonemesh.LogoutReply>
function Player:logout(fields)
  return self._zone:call("logout", tables.merged(self:entry(fields)))
end

---Passes on what the player typed: a line of chat, a whisper or a command.
---@param speech string
---@param fields? table
---@return zonemesh.Request<zonemesh.SpeakReply>
function Player:speak(speech, fields)
  return self._zone:call("speak", tables.merged({ player = self.id, speech = speech }, fields))
end

return Player
