-- Whom this zone holds, kept true from the requests, replies and events that pass.
--
-- A player leaves in one of two ways: their own handoff or logout succeeds, or `player-lost` comes.
-- No state of theirs is sent while a commit of theirs is undecided, since it fits only one outcome.
-- Nor do they leave with a state that counts on an undecided or refused trade.

local Player = require("zonemesh.player")
local Request = require("zonemesh.request")
local fold = require("zonemesh.names").fold
local json = require("zonemesh.json")
local tables = require("zonemesh.tables")

local GRANTS = tables.set({ "login", "claim" })
local DEPARTURES = tables.set({ "handoff", "handoff-party", "logout" })
local WRITES = tables.merged(DEPARTURES, tables.set({ "save", "commit" }))
local COURSES = tables.set({ "wtl", "d", "d3" })

---@class zonemesh.Holdings
---@field players table<string, zonemesh.Player>
---@field private _zone zonemesh.Zone
---@field private _strangers table<string, integer> The epochs of those whom only the node lists.
---@field private _grants integer Unanswered logins and claims, which may explain a stranger.
---@field private _deferred table[] The departures that wait for an exchange, one a player at most.
local Holdings = {}
Holdings.__index = Holdings

local function bare(player)
  return { player = player.id, epoch = player.epoch }
end

local function is_trade(command, fields)
  return command == "save" and type(fields.players) == "table" and #fields.players > 1
end

local function has_mail(entry)
  local function is_filled(list) return type(list) == "table" and #list > 0 end
  return is_filled(entry.send) or is_filled(entry.ack)
end

local function encoded(state)
  local ok, text = pcall(json.encode, state)
  return ok and text or nil
end

local function adopt(player, state)
  if state == json.null then player.state = nil elseif state ~= nil then player.state = state end
end

---Counts a request of the player's as undecided, with 1, or as decided, with -1.
local function count(player, command, trades, step)
  if DEPARTURES[command] then player._departures = player._departures + step end
  if command == "logout" then player._logouts = player._logouts + step end
  if command == "save" then player._saves = player._saves + step end
  if command == "commit" then player._commits = player._commits + step end
  if trades then player._trades = player._trades + step end
  if player.status ~= "gone" then
    player.status = player._departures + player._commits > 0 and "frozen" or "held"
  end
end

---Whether the player's state may be half of something whose other half is not saved.
---@param player zonemesh.Player
---@return boolean
function Holdings.is_in_doubt(player)
  return player._commits > 0 or player._exchanges > player._exchanges_saved
end

---Whether a trade or mail of theirs may yet be refused.
---@param player zonemesh.Player
---@return boolean
function Holdings.awaits_exchange(player)
  return player._saves > 0 and Holdings.is_in_doubt(player)
end

---Whether this departure could save half of an exchange.
local function would_split(command, player, entry)
  if not (DEPARTURES[command] and entry.state ~= nil and Holdings.is_in_doubt(player)) then
    return false
  end
  local is_refused = command ~= "logout" and player._saves == 0 and not has_mail(entry)
  return player._departures > 0 or (is_refused and encoded(entry.state) == player._half)
end

---The fields of the library's own logout or handoff.
---@param player zonemesh.Player
---@return table
function Holdings.farewell(player)
  return Holdings.is_in_doubt(player) and bare(player) or player:entry()
end

---@param zone zonemesh.Zone
---@return zonemesh.Holdings
function Holdings.new(zone)
  local fields = { players = {}, _zone = zone, _strangers = {}, _grants = 0, _deferred = {} }
  return setmetatable(fields, Holdings)
end

---Notes a request that the game has made. Returns the fields that may be sent now, and a failure
---if none may.
---@return table, zonemesh.Failure?
function Holdings:screen(command, fields)
  if not WRITES[command] then return fields end
  local busy
  for _, named in ipairs(self:_named_in(fields)) do
    local player, entry, commits = named.player, named.entry, command == "commit"
    -- If the refusal of a trade or a departure is lost, its repeat could follow a commit.
    local is_behind = commits and player._trades + player._departures > 0
    if player._commits > 0 or is_behind or would_split(command, player, entry) then
      if command == "logout" and not has_mail(entry) then return bare(player) end
      local cause = "has a commit, trade or handoff that is undecided, or refused and not undone"
      busy = Request.failure("busy", ("player %s %s"):format(player.id, cause))
    end
    local state = entry.state
    local is_own = commits and state ~= nil and encoded(state) == encoded(player.state)
    local is_ahead = is_own and encoded(state) ~= player._saved
    if is_ahead or is_trade(command, fields) or has_mail(entry) then
      player._exchanges = player._exchanges + 1
      player._half = command == "save" and encoded(state)
    end
  end
  return fields, busy
end

---Whether this departure must wait for a trade or mail. If so, `resume` is to make it anew.
---@return boolean
function Holdings:defer(command, fields, resume)
  local party, must_wait = {}, false
  for _, named in ipairs(DEPARTURES[command] and self:_named_in(fields) or {}) do
    if named.entry.state ~= nil then
      party[#party + 1] = named.player
      must_wait = must_wait or Holdings.awaits_exchange(named.player)
    end
  end
  if not must_wait then return false end
  for _, player in ipairs(party) do count(player, "handoff", false, 1) end
  table.insert(self._deferred, { party = party, resume = resume })
  return true
end

---Gives each deferred departure another try, now that a save has been answered.
function Holdings:_resume_deferred(refused)
  local deferred = self._deferred
  self._deferred = {}
  for _, one in ipairs(deferred) do
    local members, is_stale = tables.set(one.party), false
    for _, named in ipairs(refused) do is_stale = is_stale or members[named.player] end
    -- While they are frozen, `screen` keeps their state back.
    if is_stale then one.resume() end
    for _, player in ipairs(one.party) do count(player, "handoff", false, -1) end
    if not is_stale then one.resume() end
    for _, player in ipairs(one.party) do self:_review(player, false) end
  end
end

---Notes a request that has been queued, and returns what notes its outcome.
---@return fun(outcome: table)
function Holdings:watch(command, fields)
  if GRANTS[command] then
    self._grants = self._grants + 1
    return function(outcome) self:_granted(outcome) end
  end
  local departs, trades = DEPARTURES[command], is_trade(command, fields)
  local course = COURSES[command] and { command, json.copy(fields) }
  local world, all = fields.world, self:_named_in(fields)
  for _, named in ipairs(all) do
    named.state, named.exchanges = named.entry.state, named.player._exchanges
    named.text = not departs and named.state ~= nil and json.encode(named.state)
    -- Or an eviction would write an older state over this one.
    if departs or command == "save" then adopt(named.player, named.state) end
    count(named.player, command, trades, 1)
  end
  return function(outcome)
    for _, named in ipairs(all) do
      local player = named.player
      count(player, command, trades, -1)
      if outcome.status and departs then
        self:_forget(player)
      elseif outcome.status and course then
        player._course = course
      elseif outcome.status and WRITES[command] then
        if command == "commit" then adopt(player, named.state) end
        player._saved, player._exchanges_saved = named.text or player._saved, named.exchanges
      end
    end
    if not outcome.status then
      for _, named in ipairs(all) do self:refused(named.player, outcome) end
    elseif command == "world-register" then
      self:reconcile(world, outcome.players)
    elseif command == "world-unregister" then
      for _, player in ipairs(self:of(world)) do self:_lose(player, "unregistered") end
    end
    if command == "save" then self:_resume_deferred(outcome.status and {} or all) end
  end
end

---Notes the failure of a request that named the player.
function Holdings:refused(player, failure)
  self:_review(player, failure.error == "not-yours" and tables.set(failure.players)[player.id])
end

---Brings a world's players in step with the node's list of them.
function Holdings:reconcile(world, listed)
  local epochs = {}
  for _, entry in ipairs(listed) do epochs[entry.player] = entry.epoch end
  for _, player in ipairs(self:of(world)) do
    if epochs[player.id] == player.epoch then
      epochs[player.id] = nil
    else
      self:_review(player, true)
    end
  end
  self._strangers = tables.merged(self._strangers, epochs)
  self:_release_strangers()
end

function Holdings:evict(event)
  local player = self.players[event.player]
  if not player or player.epoch ~= event.epoch then return end
  if event.deadline and player._logouts == 0 then self._zone:_release(Holdings.farewell(player)) end
  self:_lose(player, event.reason)
end

function Holdings:closed()
  for _, player in ipairs(tables.values(self.players)) do self:_lose(player, "missing") end
end

---@return zonemesh.Player[]
function Holdings:of(world)
  local key, found = fold(world), {}
  for _, player in pairs(self.players) do
    if fold(player.world) == key then found[#found + 1] = player end
  end
  return found
end

function Holdings:_named_in(fields)
  local all = {}
  for _, entry in ipairs(type(fields.players) == "table" and fields.players or { fields }) do
    local id = type(entry) == "table" and entry.player
    local player = id and self.players[type(id) == "string" and id or encoded(id)]
    if player and (entry.epoch == nil or tonumber(entry.epoch) == player.epoch) then
      all[#all + 1] = { player = player, entry = entry }
    end
  end
  return all
end

function Holdings:_granted(outcome)
  self._grants = self._grants - 1
  if outcome.status then
    local id = outcome.player
    if self.players[id] then self:_lose(self.players[id], "superseded") end
    self.players[id] = Player.new(self._zone, outcome)
    if self._strangers[id] == outcome.epoch then self._strangers[id] = nil end
  end
  self:_release_strangers()
end

function Holdings:_release_strangers()
  if self._grants > 0 then return end
  local strangers = self._strangers
  self._strangers = {}
  for id, epoch in pairs(strangers) do self._zone:_release({ player = id, epoch = epoch }) end
end

function Holdings:_review(player, is_missing)
  player._missing = player._missing or is_missing
  if player._missing and player._departures == 0 then self:_lose(player, "missing") end
end

function Holdings:_lose(player, reason)
  if player.status == "gone" then return end
  self:_forget(player)
  self._zone:_tell({ from = "player-lost", player = player, reason = reason })
end

function Holdings:_forget(player)
  if player.status ~= "gone" then self.players[player.id] = nil end
  player.status = "gone"
end

return Holdings
