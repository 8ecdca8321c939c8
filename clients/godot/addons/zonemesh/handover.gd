extends RefCounted
## The old zone's half of a new build: handing every player to the world's own name.

const _Holdings := preload("holdings.gd")
const _Promise := preload("promise.gd")

## How often it looks for players who have come, or whose commit has ended.
const LOOK_SECONDS := 0.02
## The pause after a refusal, as while the successor is away.
const RETRY_SECONDS := 0.25


## Ends once nobody is left, and [param may_come] says that nobody is on their way here.
static func run(
	holdings: _Holdings, world: String, redirect: Callable, may_come: Callable, promise: _Promise
) -> void:
	var underway: Array[ZonemeshPlayer] = []
	while true:
		for player in holdings.in_world(world):
			# For as long as this runs anyway, the game has time to undo a refusal, and to save.
			var may_undo: bool = _Holdings.is_in_doubt(player) and may_come.call()
			if may_undo or _Holdings.awaits_exchange(player):
				continue
			if player.status == ZonemeshPlayer.Status.HELD and player not in underway:
				_move(player, world, redirect, underway)
		await _Promise.pause(LOOK_SECONDS)
		if not (underway or holdings.in_world(world) or may_come.call()):
			break
	promise.settle(ZonemeshReply.new())


static func _move(
	player: ZonemeshPlayer, world: String, redirect: Callable, underway: Array[ZonemeshPlayer]
) -> void:
	underway.append(player)
	var fields := _Holdings.farewell(player).merged({"world": world})
	var reply: ZonemeshReply = await _Promise.ask(player._request, "handoff", fields)
	if reply.ok:
		await redirect.call(player, reply.fields)
	else:
		await _Promise.pause(RETRY_SECONDS)
	underway.erase(player)
