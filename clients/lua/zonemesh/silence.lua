-- Telling the game of a frozen node, which ends no connection. To end it here would gain nothing,
-- and could cost the players of a node that is only slow.

local TICK_SECONDS = 1
-- A pause of this process itself can use up one.
local SILENT_TICKS = 2

---@param zone zonemesh.Zone
return function(zone)
  -- For how many ticks the ping has been unanswered.
  local waited

  local function answered(outcome)
    local is_back = waited >= SILENT_TICKS and outcome.status
    waited = nil
    if is_back then zone:_tell({ from = "node-back" }) end
  end

  local function tick()
    if zone._session.phase == "closed" then return end
    zone._timers:after(TICK_SECONDS, tick)
    -- Over Luanti's HTTP, a ping would hold up later requests. So it takes a handler to get one.
    local is_wanted = zone._handlers["node-silent"] or zone._handlers["node-back"]
    if waited then
      waited = waited + 1
      if waited == SILENT_TICKS then zone:_tell({ from = "node-silent" }) end
    elseif is_wanted and zone:is_connected() then
      waited = 0
      zone:_send("ping", {}, "never", answered)
    end
  end

  zone._timers:after(TICK_SECONDS, tick)
end
