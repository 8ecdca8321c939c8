class_name ZonemeshPlayer
extends RefCounted
## A player, for as long as this zone holds them at one epoch.
##
## [method ZonemeshZone.login] and [method ZonemeshZone.claim] make one. Await a method's signal
## for its [ZonemeshReply]. Each takes further fields of the request in [code]more[/code].

enum Status {
	HELD,  ## The only status in which they may act.
	FROZEN,  ## They wait for their commit, handoff or logout.
	GONE,  ## They have left this zone.
}

const _Promise := preload("promise.gd")

var id: String
var name: String
var epoch: int
var world: String
## The reply to the login or claim that brought them.
var arrival: Dictionary
## Yours to change. It is sent with each save, handoff and logout, and is null for a new player.
var state: Variant
var status: ZonemeshPlayer.Status:
	get:
		if _is_gone:
			return Status.GONE
		return Status.FROZEN if _departures or _is_committing else Status.HELD

var _request: Callable
## A guest must never be sent with a state, not even a null one.
var _is_stateless: bool

# The rest is kept by holdings.gd and autosave.gd.
## The undecided requests that would take the player from this zone.
var _departures: Array[String] = []
## Their unanswered saves, and those of them that name other players too.
var _saves := 0
var _trades := 0
var _is_committing := false
## The node does not hold them. An undecided departure may yet tell why.
var _is_missing := false
var _is_gone := false
## How many exchanges have named them, now and at their last save.
var _exchanges := 0
var _exchanges_saved := 0
## Their state in the last exchange, if that was a save.
var _half: PackedByteArray
## The state that was last loaded or sent, or nothing if the node may have another.
var _saved: PackedByteArray
## Autosave has logged why it cannot save them.
var _is_troubled := false
## The command and fields of their last course. A node keeps none across a restart.
var _course := []


func _init(request: Callable, granted: Dictionary) -> void:
	id = granted.player
	name = granted.name
	epoch = granted.epoch
	world = granted.world
	state = granted.state
	arrival = granted
	_request = request
	_is_stateless = state == null
	_saved = var_to_bytes(state)


## The player as an entry of a save, a commit or a party, by default as they are.
func entry(more: Dictionary = {}) -> Dictionary:
	_is_stateless = _is_stateless and state == null
	var fields := {"player": id, "epoch": epoch}
	if not _is_stateless:
		fields["state"] = state
	return fields.merged(more, true)


## Succeeds once the state is on disk.
func save(more: Dictionary = {}) -> Signal:
	return _Promise.ask(_request, "save", {"players": [entry(more)]})


## The reply has the [code]address[/code] and [code]ticket[/code] for the player's client. After a
## refusal they are still here. Leave [param to] empty to name a [code]map[/code] instead.
func handoff(to: String, more: Dictionary = {}) -> Signal:
	return _Promise.ask(_request, "handoff", entry(more).merged({"world": to} if to else {}))


func logout(more: Dictionary = {}) -> Signal:
	return _Promise.ask(_request, "logout", entry(more))


## Passes on what the player typed: a line of chat, a whisper or a command.
func speak(speech: String, more: Dictionary = {}) -> Signal:
	return _Promise.ask(_request, "speak", more.merged({"player": id, "speech": speech}))
