extends RefCounted
## What a new connection must be told again: worlds with their settings, channels and watches.

const _Names := preload("names.gd")

## In `world-update`, a null for any other setting leaves it as it is.
const RESET_BY_NULL: Array[String] = ["allow", "capacity", "copy_of", "link", "meta"]

## The fields of each request to repeat. Worlds and channels are here by their folded names.
var worlds: Dictionary[String, Dictionary] = {}
var channels: Dictionary[String, Dictionary] = {}
var watches: Dictionary[String, Dictionary] = {}
## The worlds of unanswered registrations.
var registering := []


## The worlds that the node has, or may be about to have, from this zone.
func world_names() -> Array:
	return registering + worlds.values().map(func(it: Dictionary) -> String: return it.world)


func succeeded(command: String, fields: Dictionary, reply: Dictionary) -> void:
	match command:
		"world-register":
			# Coming back late, a zone must not take the name from whoever has it by then.
			fields.erase("replace")
			worlds[_Names.fold(fields.world)] = fields
		"world-update":
			var settings: Dictionary = worlds.get(_Names.fold(fields.world), {})
			for setting: String in fields:
				if fields[setting] != null or setting in RESET_BY_NULL:
					settings[setting] = fields[setting]
		"world-unregister":
			worlds.erase(_Names.fold(fields.world))
		"subscribe":
			channels[_Names.fold(fields.channel)] = {"channel": fields.channel, "after": reply.seq}
		"unsubscribe":
			channels.erase(_Names.fold(fields.channel))
		"record-watch":
			watches[fields.prefix] = {"prefix": fields.prefix, "after": reply.seq}
		"record-unwatch":
			watches.erase(fields.prefix)


## Notes how far a channel or a watch has been read.
func heard(event: Dictionary) -> void:
	if "seq" in event:
		var subscription: Dictionary = (
			watches.get(event.prefix, {}) if "prefix" in event else _channel(event.channel)
		)
		subscription["after"] = event.seq


func clear() -> void:
	worlds.clear()
	channels.clear()
	watches.clear()


## The node spells a channel as its first subscriber did, which may be beyond `fold`.
func _channel(spelling: String) -> Dictionary:
	var key := _Names.fold(spelling)
	if key in channels:
		return channels[key]
	var loose := _Names.fold_loosely(spelling)
	var alike := channels.values().filter(
		func(it: Dictionary) -> bool: return _Names.fold_loosely(it.channel) == loose
	)
	return alike[0] if alike.size() == 1 else {}
