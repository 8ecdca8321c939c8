-- What a new connection must be told again: worlds with their settings, channels and watches.

local fold = require("zonemesh.names").fold
local json = require("zonemesh.json")
local tables = require("zonemesh.tables")

-- In `world-update`, a null for any other setting leaves it as it is.
local RESET_BY_NULL = tables.set({ "allow", "capacity", "copy_of", "link", "meta" })

---Each table holds the fields of a request. Worlds and channels are under their folded names.
---@class zonemesh.Standing
---@field worlds table<string, table>
---@field channels table<string, table>
---@field watches table<string, table>
---@field private _registering table<table, true> The unanswered registrations.
local Standing = {}
Standing.__index = Standing

---@type table<string, fun(self: zonemesh.Standing, fields: table, reply: table)>
local EFFECTS = {
  ["world-register"] = function(self, fields)
    -- Coming back late, a zone must not take the name from whoever has it by then.
    fields.replace = nil
    self.worlds[fold(fields.world)] = fields
  end,
  ["world-update"] = function(self, fields)
    local settings = self.worlds[fold(fields.world)] or {}
    for name, value in pairs(fields) do
      if value ~= json.null or RESET_BY_NULL[name] then settings[name] = value end
    end
  end,
  ["world-unregister"] = function(self, fields) self.worlds[fold(fields.world)] = nil end,
  ["subscribe"] = function(self, fields, reply)
    self.channels[fold(fields.channel)] = { channel = fields.channel, after = reply.seq }
  end,
  ["unsubscribe"] = function(self, fields) self.channels[fold(fields.channel)] = nil end,
  ["record-watch"] = function(self, fields, reply)
    self.watches[fields.prefix] = { prefix = fields.prefix, after = reply.seq }
  end,
  ["record-unwatch"] = function(self, fields) self.watches[fields.prefix] = nil end,
}

---@return zonemesh.Standing
function Standing.new()
  return setmetatable({ worlds = {}, channels = {}, watches = {}, _registering = {} }, Standing)
end

---The worlds that the node has, or may be about to have, from this zone.
---@return string[]
function Standing:world_names()
  local names = {}
  for _, settings in pairs(self.worlds) do names[#names + 1] = settings.world end
  for settings in pairs(self._registering) do names[#names + 1] = settings.world end
  return names
end

---Returns what notes the outcome of a request that has been queued.
---@return fun(outcome: table)
function Standing:watch(command, fields)
  local effect = EFFECTS[command]
  local sent = effect and json.copy(fields)
  if command == "world-register" then self._registering[sent] = true end
  return function(outcome)
    if command == "world-register" then self._registering[sent] = nil end
    if effect and outcome.status then effect(self, sent, outcome) end
  end
end

---Notes how far a channel or a watch has been read.
function Standing:heard(event)
  if not event.seq then return end
  local subscription
  if event.prefix then
    subscription = self.watches[event.prefix]
  elseif event.channel then
    subscription = self.channels[fold(event.channel)]
  end
  if subscription then subscription.after = event.seq end
end

return Standing
