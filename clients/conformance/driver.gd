extends SceneTree
## Does what the conformance runner asks, with the Godot add-on. README.md has the protocol.

const Json := preload("res://addons/zonemesh/json.gd")

const LINE_BYTES := 8 << 20

var zone: ZonemeshZone
var known: Dictionary[String, ZonemeshPlayer] = {}
var waiters: Dictionary[String, Waiter] = {}
var reader := Thread.new()


## Awaits one step, as a node of a game would. To free it is to cancel.
class Waiter:
	extends Object

	func wait(answer: Variant, then: Callable) -> void:
		then.call(await answer)


## Makes each error of a script or of the engine a fault of the story.
class Faults:
	extends Logger

	var report: Callable

	func _log_error(
		_function: String,
		file: String,
		line: int,
		code: String,
		_rationale: String,
		_editor_notify: bool,
		error_type: int,
		_backtraces: Array[ScriptBacktrace]
	) -> void:
		if error_type != ERROR_TYPE_WARNING and "autosave leaves out" not in code:
			report.call_deferred({"from": "fault", "error": "%s:%d: %s" % [file, line, code]})


func _initialize() -> void:
	var faults := Faults.new()
	faults.report = tell
	OS.add_logger(faults)
	reader.start(read)


func _finalize() -> void:
	reader.wait_to_finish()


func read() -> void:
	var line := OS.read_string_from_stdin(LINE_BYTES)
	while line:
		begin.call_deferred(line)
		line = OS.read_string_from_stdin(LINE_BYTES)
	quit.call_deferred()


func say(line: Dictionary) -> void:
	print(Json.new().stringify(line))


func tell(event: Dictionary) -> void:
	say({"event": event})


func begin(line: String) -> void:
	var step: Dictionary = Json.parse(line)
	waiters[step.id] = Waiter.new()
	waiters[step.id].wait(perform(step), finish.bind(step))


func finish(answer: Variant, step: Dictionary) -> void:
	var result: Dictionary = answer if answer is Dictionary else {}
	if answer is ZonemeshReply:
		result = answer.fields
		if answer.player:
			known[answer.player.id] = answer.player
		if step.do == "update":
			result = {} if answer.error == "gave-up" else result
			result = result.merged({"committed": answer.ok, "tries": step.tries})
	say({"id": step.id, "result": result})
	waiters[step.id].free.call_deferred()
	waiters.erase(step.id)


## Gives a signal to await, or the result itself.
func perform(step: Dictionary) -> Variant:
	var d: Dictionary = step.get("d", {})
	var player: ZonemeshPlayer = known.get(step.get("player", ""))
	var party: Array = step.get("players", []).map(func(id: String) -> Object: return known[id])
	var answer: Variant = null
	match step.do:
		"connect":
			answer = open(step)
		"close":
			answer = zone.close()
		"cancel":
			waiters[step.request].free()
		"call":
			answer = zone.request(step.c, d, step.get("durable", false))
		"register":
			answer = zone.register(step.world, step.address, d)
		"subscribe":
			answer = zone.subscribe(step.channel)
		"publish":
			answer = zone.publish(step.channel, step.data)
		"login":
			answer = zone.login(step.player, d)
		"claim":
			answer = zone.claim(step.ticket)
		"set":
			player.state = step.state
		"change":
			player.state[step.field] = step.value
		"autosave":
			zone.autosave(step.every / 1000.0)
		"look":
			var status: String = ZonemeshPlayer.Status.find_key(player.status)
			answer = {"status": status.to_lower(), "state": player.state}
		"players":
			var ids := zone.players.keys()
			ids.sort()
			answer = {"players": ids, "connected": zone.online}
		"save":
			answer = player.save(d)
		"trade":
			answer = zone.save(party)
		"handoff":
			answer = player.handoff(step.world, d)
		"party":
			answer = zone.handoff_party(party, step.world)
		"hand-over":
			answer = zone.hand_over(
				step.world, func(_player: Object, _to: Dictionary) -> void: pass
			)
		"logout":
			answer = player.logout(d)
		"speak":
			answer = player.speak(step.speech)
		"update":
			step["tries"] = 0
			answer = zone.update(step["keys"], decide.bind(step, player))
		"position":
			var point := ZonemeshCourse.coordinates_at(step.course, step.at)
			answer = {"x": point[0], "y": point[1], "z": point[2]}
		_:
			push_error("no such verb: %s" % step.do)
	return answer


func open(step: Dictionary) -> Signal:
	zone = ZonemeshZone.new()
	zone.token = step.get("token", "")
	zone.heartbeat = step.get("heartbeat", 0) / 1000.0
	for event: String in step.events:
		zone.on(event).connect(tell)
	zone.player_lost.connect(
		func(player: ZonemeshPlayer, reason: String) -> void:
			tell({"from": "player-lost", "player": player.id, "reason": reason})
	)
	zone.world_lost.connect(
		func(world: String, cause: ZonemeshReply) -> void:
			tell({"from": "world-lost", "world": world, "error": cause.error})
	)
	zone.disconnected.connect(tell_cause.bind("disconnected"))
	zone.closed.connect(tell_cause.bind("closed"))
	zone.resumed.connect(tell.bind({"from": "resumed"}))
	zone.node_silent.connect(tell.bind({"from": "node-silent"}))
	zone.node_back.connect(tell.bind({"from": "node-back"}))
	root.add_child(zone)
	return zone.open()


func tell_cause(cause: ZonemeshReply, event: String) -> void:
	tell({"from": event, "error": cause.error})


func decide(records: Array, step: Dictionary, payer: ZonemeshPlayer) -> Dictionary:
	step["tries"] += 1
	var writes := []
	var price := 0
	for key: String in step.add:
		var had: Variant = records[step["keys"].find(key)].value if key in step["keys"] else null
		var value: int = (had if had else 0) + step.add[key]
		if value < 0:
			return {}
		writes.append({"key": key, "value": value})
		price += step.add[key]
	var paid := [payer.entry({"state": {"coins": payer.state.coins - price}})] if payer else []
	return step.get("d", {}).merged({"records": writes, "players": paid})
