extends RefCounted
## Whom this zone holds, kept true from the requests, replies and events that pass.
##
## A player leaves in one of two ways: their own handoff or logout succeeds, or they are `lost`.
## No state of theirs is sent while a commit of theirs is undecided, since it fits only one outcome.
## Nor do they leave with a state that counts on an undecided or refused trade.

signal lost(player: ZonemeshPlayer, reason: String)
## Asks for a logout that nobody awaits.
signal released(entry: Dictionary)

const _Names := preload("names.gd")

const GRANTS: Array[String] = ["login", "claim"]
const DEPARTURES: Array[String] = ["handoff", "handoff-party", "logout"]
const WRITES: Array[String] = ["save", "commit"]
const COURSES: Array[String] = ["wtl", "d", "d3"]

var players: Dictionary[String, ZonemeshPlayer] = {}

var _request: Callable
## The epochs of those whom only the node lists. A repeated grant may explain them.
var _strangers: Dictionary[String, int] = {}
var _grants := 0
## The departures that wait for an exchange, each as [party, resume]. A player has one at most.
var _deferred: Array[Array] = []


func _init(request: Callable) -> void:
	_request = request


## Whether their state may be half of an exchange, so that only the game may save it.
static func is_in_doubt(player: ZonemeshPlayer) -> bool:
	return player._is_committing or player._exchanges > player._exchanges_saved


## Whether a trade or mail of theirs may yet be refused.
static func awaits_exchange(player: ZonemeshPlayer) -> bool:
	return player._saves > 0 and is_in_doubt(player)


## For the add-on's own logout or handoff. The last save stands if an exchange is in doubt.
static func farewell(player: ZonemeshPlayer) -> Dictionary:
	return _bare(player) if is_in_doubt(player) else player.entry()


## The fields to send. A logout behind a commit leaves the player as that does.
func screen(command: String, fields: Dictionary) -> Dictionary:
	if command == "logout" and not _has_mail(fields):
		for player in _named_in(fields):
			if player._is_committing or _would_split(command, player, fields):
				return _bare(player)
	return fields


## Why a request may not be sent now, or null.
func objection(command: String, fields: Dictionary) -> ZonemeshReply:
	if command in WRITES or command in DEPARTURES:
		var named := _named_in(fields)
		for player in named:
			# If the refusal of a trade or a departure is lost, its repeat could follow a commit.
			var is_behind := command == "commit" and (player._trades or player._departures)
			var is_bare := command == "logout" and not _has_mail(fields)
			var is_frozen := player._is_committing or _would_split(command, player, named[player])
			if is_behind or (is_frozen and not is_bare):
				var why := "a commit, trade or handoff that is undecided, or refused and not undone"
				return ZonemeshReply.failure("busy", "player %s has %s" % [player.id, why])
	return null


## Whether this departure must wait for a trade or mail. If so, [param resume] is to make it anew.
func defer(command: String, fields: Dictionary, resume: Callable) -> bool:
	if command not in DEPARTURES:
		return false
	var named := _named_in(fields)
	var party := named.keys().filter(func(it: ZonemeshPlayer) -> bool: return "state" in named[it])
	if not party.any(awaits_exchange):
		return false
	for player: ZonemeshPlayer in party:
		player._departures.append("deferred")
	_deferred.append([party, resume])
	return true


## Notes that the game has made a request, even if it is never sent. In an exchange a player's own
## state is only half: of mail, of a trade, or of a commit that has that very state, unsaved.
func asked(command: String, fields: Dictionary) -> void:
	var named := _named_in(fields)
	for player in named:
		var entry := named[player]
		var is_own := command == "commit" and "state" in entry and [entry.state] == [player.state]
		var is_ahead := is_own and var_to_bytes(player.state) != player._saved
		if _is_trade(command, fields) or is_ahead or _has_mail(entry):
			player._exchanges += 1
			player._half = PackedByteArray()
			if command == "save":
				player._half = var_to_bytes(entry.get("state"))


## Notes a request that has been queued, and gives the function that notes its reply.
func sent(command: String, fields: Dictionary) -> Callable:
	if command in GRANTS:
		_grants += 1
		return _granted
	var named := _named_in(fields)
	var is_trade := _is_trade(command, fields)
	var exchanges: Dictionary[ZonemeshPlayer, int] = {}
	var proposed: Dictionary[ZonemeshPlayer, PackedByteArray] = {}
	for player in named:
		exchanges[player] = player._exchanges
		_count(player, command, is_trade, 1)
		if "state" in named[player] and (command in DEPARTURES or command == "save"):
			# Or an eviction would write an older state over this one.
			player.state = named[player].state
		if "state" in named[player] and command == "commit":
			proposed[player] = var_to_bytes(named[player].state)
		elif "state" in named[player] and command in WRITES:
			player._saved = var_to_bytes(named[player].state)
	return func(reply: ZonemeshReply) -> void:
		# All are brought up to date before the first is lost, which runs the game's code.
		for player in named:
			_count(player, command, is_trade, -1)
			if reply.ok:
				_succeeded(player, command, named[player], exchanges[player])
				player._saved = proposed.get(player, player._saved)
		if not reply.ok:
			failed(named.keys(), command, reply)
		if command == "save":
			_resume_deferred([] if reply.ok else named.keys())


func failed(party: Array, command: String, reply: ZonemeshReply) -> void:
	var disowned: Array = reply.fields.get("players", []) if reply.error == "not-yours" else []
	for player: ZonemeshPlayer in party:
		if command in WRITES and command != "commit":
			player._saved.clear()
		_review(player, player.id in disowned)


## Brings a world's players in step with the node's list of them.
func reconcile(world: String, listed: Array) -> void:
	var epochs: Dictionary[String, int] = {}
	for entry: Dictionary in listed:
		epochs[entry.player] = entry.epoch
	for player in in_world(world):
		if epochs.get(player.id) == player.epoch:
			epochs.erase(player.id)
		else:
			_review(player, true)
	_strangers.merge(epochs, true)
	_release_strangers()


func evict(event: Dictionary) -> void:
	for player in _named_in(event):
		if event.get("deadline") and "logout" not in player._departures:
			released.emit(farewell(player))
		lose([player], event.reason)


func lose(party: Array, reason: String) -> void:
	for player: ZonemeshPlayer in party:
		if not player._is_gone:
			_forget(player)
			lost.emit(player, reason)


func in_world(world: String) -> Array[ZonemeshPlayer]:
	var key := _Names.fold(world)
	return players.values().filter(
		func(player: ZonemeshPlayer) -> bool: return _Names.fold(player.world) == key
	)


static func _bare(player: ZonemeshPlayer) -> Dictionary:
	return {"player": player.id, "epoch": player.epoch}


static func _is_trade(command: String, fields: Dictionary) -> bool:
	return command == "save" and fields.get("players") is Array and fields.players.size() > 1


static func _has_mail(entry: Dictionary) -> bool:
	return entry.get("send") or entry.get("ack")


## Whether this departure could save half of an exchange.
static func _would_split(command: String, player: ZonemeshPlayer, entry: Dictionary) -> bool:
	if command not in DEPARTURES or "state" not in entry or not is_in_doubt(player):
		return false
	var is_refused := command != "logout" and player._saves == 0 and not _has_mail(entry)
	return player._departures or (is_refused and var_to_bytes(entry.state) == player._half)


## Counts a request as undecided with a [param step] of 1, and as decided with -1.
static func _count(player: ZonemeshPlayer, command: String, is_trade: bool, step: int) -> void:
	if command == "save":
		player._saves += step
		player._trades += step if is_trade else 0
	elif command == "commit":
		player._is_committing = step > 0
	elif command in DEPARTURES and step > 0:
		player._departures.append(command)
	elif command in DEPARTURES:
		player._departures.erase(command)


## The held players whom a request names, each with their entry as it is now.
func _named_in(fields: Dictionary) -> Dictionary[ZonemeshPlayer, Dictionary]:
	var named: Dictionary[ZonemeshPlayer, Dictionary] = {}
	for entry: Variant in fields.players if fields.get("players") is Array else [fields]:
		if entry is Dictionary and "player" in entry:
			# A node also takes a whole number in a float, as Godot's own JSON makes them.
			var id: Variant = int(entry.player) if entry.player is float else entry.player
			var player: ZonemeshPlayer = players.get(str(id))
			if player and type_convert(entry.get("epoch", player.epoch), TYPE_INT) == player.epoch:
				named[player] = entry.duplicate()
	return named


func _succeeded(player: ZonemeshPlayer, command: String, entry: Dictionary, exchanges: int) -> void:
	if command in DEPARTURES:
		_forget(player)
	elif command in COURSES:
		player._course = [command, entry]
	elif command in WRITES:
		player._exchanges_saved = exchanges
		if command == "commit" and "state" in entry:
			player.state = entry.state


## Gives each deferred departure another try, now that a save has been answered.
func _resume_deferred(refused: Array) -> void:
	var deferred := _deferred
	_deferred = []
	for one in deferred:
		var party: Array = one[0]
		var resume: Callable = one[1]
		var is_stale := party.any(func(player: ZonemeshPlayer) -> bool: return player in refused)
		if is_stale:
			# While they are frozen, `screen` and `objection` keep their state back.
			resume.call()
		for player: ZonemeshPlayer in party:
			player._departures.erase("deferred")
		if not is_stale:
			resume.call()
		for player: ZonemeshPlayer in party:
			_review(player, false)


func _granted(reply: ZonemeshReply) -> void:
	_grants -= 1
	if reply.ok:
		var player := ZonemeshPlayer.new(_request, reply.fields)
		if player.id in players:
			lose([players[player.id]], "superseded")
		players[player.id] = player
		if _strangers.get(player.id) == player.epoch:
			_strangers.erase(player.id)
		reply.player = player
	_release_strangers()


func _release_strangers() -> void:
	if _grants == 0:
		for id: String in _strangers.keys():
			released.emit({"player": id, "epoch": _strangers[id]})
		_strangers.clear()


func _review(player: ZonemeshPlayer, is_missing: bool) -> void:
	player._is_missing = player._is_missing or is_missing
	if player._is_missing and not player._departures:
		lose([player], "missing")


func _forget(player: ZonemeshPlayer) -> void:
	if not player._is_gone:
		players.erase(player.id)
	player._is_gone = true
