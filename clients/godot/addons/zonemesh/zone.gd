class_name ZonemeshZone
extends Node
## A game server's connection to the zonemesh node on its host.
##
## Add it to the tree and [method open] it. It polls in each frame, also in a paused game, and
## reconnects by itself. When it leaves the tree, as at [method SceneTree.quit], it first saves its
## players.
##
## A request starts at once, and returns a signal that gives its [ZonemeshReply] in a later frame:
## [codeblock]
## var reply: ZonemeshReply = await zone.login("ann")
## if reply.ok:
##     print(reply.player.state)
## [/codeblock]
## Each takes further fields of the request in [code]more[/code].

## The zone no longer holds a player, so disconnect them. [param reason] is [code]kicked[/code],
## [code]superseded[/code], [code]missing[/code] or [code]unregistered[/code].
signal player_lost(player: ZonemeshPlayer, reason: String)
## A world could not be registered again after an outage, and its players are lost.
signal world_lost(world: String, cause: ZonemeshReply)
## The zone is reconnecting. The game can go on.
signal disconnected(cause: ZonemeshReply)
## Worlds, players, subscriptions and watches are in step with the node again.
signal resumed
## The node has not answered for two seconds. [signal node_back] or [signal disconnected] follows.
signal node_silent
## It answers again, and nothing was lost.
signal node_back
## After [method close], or with a failure if the node no longer takes the zone's token.
signal closed(outcome: ZonemeshReply)

const _Autosave := preload("autosave.gd")
const _Handover := preload("handover.gd")
const _Holdings := preload("holdings.gd")
const _Names := preload("names.gd")
const _Promise := preload("promise.gd")
const _Session := preload("session.gd")
const _Silence := preload("silence.gd")
const _Standing := preload("standing.gd")
const _Update := preload("update.gd")

## The commands that wait for the disk only if they can be repeated.
const _COSTLY := ["handshake-answer", "publish", "speak", "world-answer", "world-call"]
## The commands whose fields may be sent again after an outage, so they are copied.
const _KEPT := ["world-register", "world-update", "wtl", "d", "d3"]
## Refusals that mean a mistake in the game's code. They are logged too, since nothing is thrown.
const _MISTAKES := ["bad-request", "unknown-command"]

## The node's address, or the path of its socket. By default ZONEMESH_ADDRESS, or else [::1]:5005.
@export var address := ""
@export_enum("zone", "operator") var role := "zone"
## If above 0, the node drops this zone when no frame has passed for so long.
@export_range(0, 60, 0.1, "or_greater", "suffix:s") var heartbeat := 0.0

## By default ZONEMESH_TOKEN. It is not exported, so that no scene carries it to the players.
var token := ""
## The name of the node.
var node := ""
## Whether the node is reachable now.
var online: bool:
	get:
		return _session.phase == _Session.Phase.ONLINE
## Those whom the zone holds, frozen or not, by id. Do not change this dictionary.
var players: Dictionary[String, ZonemeshPlayer]:
	get:
		return _holdings.players

var _session := _Session.new()
var _standing := _Standing.new()
var _holdings := _Holdings.new(request)
var _autosave := _Autosave.new(_session, _holdings)
var _silence := _Silence.new(_session)
var _topics: Dictionary[String, _Topic] = {}
var _timeouts := {"resume": 0, "ticket": 0}
var _ping_msec := 0
var _opening: _Promise
var _closing: _Closing


class _Topic:
	signal heard(event: Dictionary)


class _Closing:
	var deadline_msec: int
	var unanswered := 0
	var outcome := ZonemeshReply.new()

	func note(reply: ZonemeshReply) -> void:
		unanswered -= 1
		if outcome.ok and reply.error not in ["", "not-yours", "no-such-world"]:
			outcome = reply


func _init() -> void:
	process_mode = PROCESS_MODE_ALWAYS
	_session.signed_in.connect(_on_signed_in)
	_session.heard.connect(_on_heard)
	_session.dropped.connect(disconnected.emit)
	_session.stopped.connect(_on_stopped)
	_silence.began.connect(node_silent.emit)
	_silence.ended.connect(node_back.emit)
	_holdings.lost.connect(player_lost.emit)
	_holdings.released.connect(_release)


func _process(_delta: float) -> void:
	_poll()


## No more frames may come, so this one lasts until the players are saved.
func _exit_tree() -> void:
	if _session.phase != _Session.Phase.STOPPED:
		close()
	while _closing:
		OS.delay_msec(1)
		_poll()


## Signs in to the node. If that fails, the zone stays closed.
func open() -> Signal:
	var secret := (token if token else OS.get_environment("ZONEMESH_TOKEN")).strip_edges()
	var where := (address if address else OS.get_environment("ZONEMESH_ADDRESS")).strip_edges()
	var advice := ""
	if get_parent() == null:
		advice = "add the zone to the scene tree before you open it"
	elif _session.phase != _Session.Phase.STOPPED:
		advice = "the zone is open already"
	elif secret.is_empty():
		advice = "no token: set ZONEMESH_TOKEN to a line of the node's keys/zone.token"
	else:
		var credentials := {"role": role, "token": secret}
		if heartbeat > 0:
			credentials["heartbeat"] = ceili(heartbeat * 1000)
		advice = _session.start(where if where else "[::1]:5005", credentials).message
	if advice:
		return _Promise.refuse("bad-request", advice)
	_opening = _Promise.new()
	return _opening.settled


## Logs everyone out, unregisters the worlds and disconnects. It waits the [code]resume[/code] time
## for a node that is away, and fails if a state was not saved.
func close() -> Signal:
	if _session.phase == _Session.Phase.STOPPED:
		return _Promise.soon(ZonemeshReply.new())
	if _closing == null:
		_closing = _Closing.new()
		_closing.deadline_msec = Time.get_ticks_msec() + _timeouts.resume
		var worlds := _standing.world_names()
		_closing.unanswered = players.size() + worlds.size()
		for player: ZonemeshPlayer in players.values():
			_post("logout", _Holdings.farewell(player), _Session.Retry.WITH_OP, _closing.note)
		for world: Variant in worlds:
			_post("world-unregister", {"world": world}, _Session.Retry.AS_IT_IS, _closing.note)
	return closed


## The signal of one of the node's events, such as [code]speech[/code]. It gives a [Dictionary].
func on(event: String) -> Signal:
	if event not in _topics:
		_topics[event] = _Topic.new()
	return _topics[event].heard


## Sends any command. While the node is away it waits, and it takes effect only once. Chat and
## calls between worlds fail with the connection instead, unless they are [param durable].
func request(command: String, fields: Dictionary = {}, durable := false) -> Signal:
	var promise := _Promise.new()
	var retry := _Session.Retry.WITH_OP
	if command == "world-unregister":
		# A resumed zone has registered the world again, so the stored reply would be untrue.
		retry = _Session.Retry.AS_IT_IS
	elif command in _COSTLY and not durable:
		retry = _Session.Retry.NEVER
	var refusal: ZonemeshReply
	if _session.is_full():
		_holdings.asked(command, fields)
		refusal = ZonemeshReply.failure("over-limit", "too many requests are unanswered")
	else:
		refusal = _send(command, fields, retry, _answer.bind(command, fields, promise))
	if refusal:
		_warn_of_mistake(command, refusal)
		return _Promise.soon(refusal)
	return promise.settled


## Hosts a world, whose players' clients connect to [param at].
func register(world: String, at: String, more: Dictionary = {}) -> Signal:
	return request("world-register", more.merged({"world": world, "address": at}))


## Fetches a player whose identity the game has checked. They are in [member ZonemeshReply.player].
## If nobody is left to await them, as when the caller has been freed, they are logged out again.
func login(id: String, more: Dictionary = {}) -> Signal:
	return request("login", more.merged({"player": id}))


## As [method login], for the player whose ticket this is. It waits if their record is on its way.
func claim(ticket: String) -> Signal:
	return request("claim", {"ticket": ticket})


## Saves all of these players or none: both sides of a trade, for one.
func save(party: Array) -> Signal:
	return request("save", {"players": _entries(party)})


## From now on, saves the players whose state has changed, every so many seconds. 0 stops that.
func autosave(every: float) -> void:
	_autosave.start(ceili(every * 1000))


## Moves all of these players or none.
func handoff_party(party: Array, world: String, more: Dictionary = {}) -> Signal:
	var fields := more.merged({"players": _entries(party)})
	return request("handoff-party", fields.merged({"world": world} if world else {}))


## For [code]world-replaced[/code]: hands each player of that world to its successor, late ones
## too, and calls [param redirect] with the player and the handoff's fields. It succeeds once nobody
## is left, and no ticket to this zone is good any more.
func hand_over(world: String, redirect: Callable) -> Signal:
	var promise := _Promise.new()
	var last_msec: int = Time.get_ticks_msec() + _timeouts.ticket
	var worlds := _standing.worlds
	var may_come := func() -> bool:
		return Time.get_ticks_msec() < last_msec and _Names.fold(world) in worlds
	_Handover.run(_holdings, world, redirect, may_come, promise)
	return promise.settled


## Reads records, commits what [param decide] makes of them, and starts again if one has changed.
## [param decide] gets an array with a record for each key. It returns the fields of a commit, or an
## empty dictionary to fail with [code]gave-up[/code]. It must change nothing and await nothing.
func update(keys: Array, decide: Callable) -> Signal:
	var promise := _Promise.new()
	_Update.run(request, keys.duplicate(), decide, promise)
	return promise.settled


func subscribe(channel: String) -> Signal:
	return request("subscribe", {"channel": channel})


func publish(channel: String, data: Variant, durable := false) -> Signal:
	return request("publish", {"channel": channel, "data": data}, durable)


static func _entries(party: Array) -> Array:
	return party.map(func(player: ZonemeshPlayer) -> Dictionary: return player.entry())


static func _warn_of_mistake(command: String, reply: ZonemeshReply) -> void:
	if reply.error in _MISTAKES:
		push_warning("zonemesh: %s was refused: %s" % [command, reply])


static func _report(reply: ZonemeshReply) -> void:
	if reply.error not in ["", ZonemeshReply.DISCONNECTED, "not-yours"]:
		push_error("zonemesh: a request of the add-on has failed: %s" % reply)


func _poll() -> void:
	_session.poll()
	_autosave.poll()
	_silence.poll()
	var now := Time.get_ticks_msec()
	if heartbeat > 0 and online and now >= _ping_msec:
		_ping_msec = now + ceili(heartbeat * 1000 / 3)
		_post("ping", {}, _Session.Retry.NEVER, _report)
	if _closing and (_closing.unanswered == 0 or now >= _closing.deadline_msec):
		_session.stop(ZonemeshReply.failure(ZonemeshReply.DISCONNECTED, "the zone is closed"))


## Queues a request, and keeps the books on it. If it cannot, it returns why.
func _send(
	command: String, given: Dictionary, retry: _Session.Retry, then: Callable
) -> ZonemeshReply:
	var refusal := _holdings.objection(command, given)
	var fields := _holdings.screen(command, given).duplicate(command in _KEPT)
	if not refusal and _holdings.defer(command, fields, _post.bind(command, fields, retry, then)):
		return null
	_holdings.asked(command, given)
	if refusal:
		return refusal
	# A lambda copies the variables that it uses, so what is known only later goes in an array.
	var notes: Array[Callable] = []
	var settle := func(reply: ZonemeshReply) -> void:
		notes[0].call(reply)
		if command == "world-register":
			_standing.registering.erase(fields.get("world"))
		if reply.ok:
			_standing.succeeded(command, fields, reply.fields)
			if command == "world-register":
				_holdings.reconcile(fields.world, reply.fields.players)
			elif command == "world-unregister":
				_holdings.lose(_holdings.in_world(fields.world), "unregistered")
		then.call(reply)
	refusal = _session.send(command, fields, retry, settle)
	if refusal == null:
		notes.append(_holdings.sent(command, fields))
		if command == "world-register":
			_standing.registering.append(fields.get("world"))
	return refusal


## Sends a request of the add-on's own, which a full queue must not keep out.
func _post(command: String, fields: Dictionary, retry: _Session.Retry, then: Callable) -> void:
	var refusal := _send(command, fields, retry, then)
	if refusal:
		then.call(refusal)


func _release(entry: Dictionary) -> void:
	_post("logout", entry, _Session.Retry.WITH_OP, _report)


func _answer(reply: ZonemeshReply, command: String, fields: Dictionary, promise: _Promise) -> void:
	var is_awaited := promise.settled.has_connections()
	if reply.error == "in-transit" and is_awaited:
		_post(command, fields, _Session.Retry.WITH_OP, _answer.bind(command, fields, promise))
	elif reply.player and not is_awaited:
		_release(reply.player.entry())
	else:
		_warn_of_mistake(command, reply)
		promise.settle(reply)


func _on_signed_in(welcome: Dictionary) -> void:
	node = welcome.node
	_timeouts = welcome.timeouts
	if _opening:
		_end_opening(ZonemeshReply.new(welcome))
	else:
		_restore()


func _end_opening(reply: ZonemeshReply) -> void:
	var opening := _opening
	_opening = null
	opening.settle(reply)


func _restore() -> void:
	var requests: Array[Array] = []
	for settings: Dictionary in _standing.worlds.values():
		requests.append(["world-register", settings])
	for player: ZonemeshPlayer in players.values():
		if player._course:
			requests.append(player._course)
	for subscription: Dictionary in _standing.channels.values():
		requests.append(["subscribe", subscription])
	for watch: Dictionary in _standing.watches.values():
		requests.append(["record-watch", watch])
	# So that a zone with nothing to restore is told too.
	requests.append(["ping", {}])
	var unanswered := requests.duplicate()
	for one in requests:
		_post(one[0], one[1], _Session.Retry.NEVER, _restored.bind(one[0], one[1], unanswered))


func _restored(
	reply: ZonemeshReply, command: String, fields: Dictionary, unanswered: Array
) -> void:
	if reply.error == ZonemeshReply.DISCONNECTED:
		return
	if command == "world-register" and not reply.ok:
		_standing.worlds.erase(_Names.fold(fields.world))
		_holdings.reconcile(fields.world, [])
		world_lost.emit(fields.world, reply)
	else:
		_report(reply)
	unanswered.pop_back()
	if unanswered.is_empty():
		resumed.emit()


func _on_heard(event: Dictionary) -> void:
	_standing.heard(event)
	# Handlers come first, so that those of `evict` can bring the player's state up to date.
	if event.from in _topics:
		_topics[event.from].heard.emit(event)
	if event.from == "evict":
		_holdings.evict(event)


func _on_stopped(cause: ZonemeshReply) -> void:
	var outcome := _closing.outcome if _closing else cause
	var tells := _closing != null or _opening == null
	_closing = null
	_standing.clear()
	_holdings.lose(players.values(), "missing")
	if _opening:
		_end_opening(cause)
	if tells:
		if not outcome.ok:
			push_warning(
				"zonemesh: the zone has closed, and may not have saved everyone: %s" % outcome
			)
		closed.emit(outcome)
