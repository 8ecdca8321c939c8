-- The old zone's half of a new build: handing every player to the world's own name.

local Holdings = require("zonemesh.holdings")
local Request = require("zonemesh.request")
local fold = require("zonemesh.names").fold
local merged = require("zonemesh.tables").merged

-- How often it looks for players who have come, or whose commit has ended.
local LOOK_SECONDS = 0.02
-- The pause after a refusal, as while the successor is away.
local RETRY_SECONDS = 0.25

---Sends a player's client to the successor.
---@alias zonemesh.Redirect fun(player: zonemesh.Player, boarding: zonemesh.HandoffReply)

---@param zone zonemesh.Zone
---@param world string
---@param redirect zonemesh.Redirect
return function(zone, world, redirect)
  local request, timers, underway = Request.new(zone), zone._timers, {}
  local last_arrival = timers:now() + zone:_timeout("ticket")

  local function move(player)
    underway[player] = true
    local fields = merged(Holdings.farewell(player), { world = world })
    zone:call("handoff", fields):done(function(boarding)
      if boarding then return redirect(player, boarding) end
      timers:after(RETRY_SECONDS, function() underway[player] = nil end)
    end)
  end

  local function look()
    local left = zone._holdings:of(world)
    local may_come = timers:now() < last_arrival and zone._standing.worlds[fold(world)]
    if #left == 0 and not may_come then return request:_settle(true) end
    for _, player in ipairs(left) do
      -- For as long as this runs anyway, the game has time to undo a refusal, and to save.
      local may_undo = may_come and Holdings.is_in_doubt(player)
      local must_wait = may_undo or Holdings.awaits_exchange(player)
      if player.status == "held" and not must_wait and not underway[player] then move(player) end
    end
    timers:after(LOOK_SECONDS, look)
  end

  look()
  return request
end
