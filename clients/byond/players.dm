// The players whom this world holds: how they come and go.

/// One stay of one player in this world.
/datum/zonemesh_player
	var/id
	var/epoch
	/// The reply to the login or claim that brought them.
	var/list/arrival
	var/client/client
	/// They are leaving, or in a commit. Whatever they did now would be lost, or doubled.
	var/frozen = FALSE
	/// They have left, or their logout is on its way.
	var/gone = FALSE
	/// A save is on its way. Two at once could arrive in either order.
	var/saving = FALSE
	/// A commit is on its way. The mob's state fits only one of its outcomes.
	var/committing = FALSE
	/// Their undecided saves together with others.
	var/trades = 0
	/// Such a save was refused, and they have not been saved since.
	var/half_traded = FALSE
	/// The log says why autosave leaves them out.
	var/troubled = FALSE
	/// The state that the node has, and the latest one, as JSON.
	var/saved
	var/json
	/// The latest state as DM alone would write it, which is quicker to compare.
	var/plain

/// The mob's state as JSON, or null if the saved one is to stay.
/datum/zonemesh_player/proc/state()
	var/state = client && client.mob && !committing ? client.mob.zonemesh_state() : null
	if(isnull(state))
		return null
	var/now = zonemesh_write(state)
	if(now != plain)
		plain = now
		json = zonemesh_write(state, json)
	return json

/// Notes the state that the node has, which DM has as `state`.
/datum/zonemesh_player/proc/stored(state_json, state)
	json = state_json
	saved = state_json
	plain = zonemesh_write(state)

/// Whether their state may be half of a trade, so that only the game may save it.
/datum/zonemesh_player/proc/in_doubt()
	return trades || half_traded

/// Their fields in a request, without braces.
/datum/zonemesh_player/proc/entry(state_json)
	var/fields = "\"player\":[json_encode(id)],\"epoch\":[json_encode(epoch)]"
	return state_json ? "[fields],\"state\":[state_json]" : fields

/datum/zonemesh
	/// By id.
	var/list/players = list()
	/// Logins and claims whose replies have not come.
	var/admissions = 0

/// Claims the ticket or, on a login server, logs the client's key in. Returns the player. A client
/// that is not let in is sent to the login server, or told why.
/datum/zonemesh/proc/admit(client/visitor, ticket)
	var/id = visitor.ckey
	var/list/reply
	if(closing)
		return null
	admissions++
	if(is_login_server && !ticket)
		reply = request("login", "{\"player\":[json_encode(id)],\"kick\":true}")
	else
		ticket = "[ticket]"
		do
			reply = request("claim", "{\"ticket\":[json_encode(ticket)]}")
		while(visitor && reply["error"] == "in-transit")
	admissions--
	if(!reply["status"])
		if(visitor && reply["login"])
			visitor << link("byond://[reply["login"]]")
		else if(visitor)
			visitor << html_encode(reply["message"])
		return null
	var/datum/zonemesh_player/player = new
	player.id = reply["player"]
	player.epoch = reply["epoch"]
	player.arrival = reply
	var/list/fields = zonemesh_fields(reply["json"])
	reply["state"] = zonemesh_read(fields["state"] || "null")
	player.stored(fields["state"], reply["state"])
	drop(players[player.id])
	players[player.id] = player
	if(!visitor || closing)
		logout(player)
		return null
	return player

/// Sends a player to another world, and returns the reply. After a failure they are still here,
/// unless its error is not-yours.
/datum/zonemesh/proc/handoff(datum/zonemesh_player/player, target, x, y, z)
	if(player.frozen)
		return failure("busy", "the player is frozen")
	if(player.trades || (player.half_traded && !must_hand_over))
		return failure("busy", "the player's trade is undecided, or was refused; undo it, and save them")
	var/entry = player.entry(player.half_traded ? null : player.state())
	player.frozen = TRUE
	var/list/reply = request("handoff", "{[entry],\"world\":[json_encode(target)],\"x\":[json_encode(x)],\"y\":[json_encode(y)],\"z\":[json_encode(z)]}")
	if(reply["status"])
		if(player.client)
			player.client << link(reply["link"] || "byond://[reply["address"]]?ticket=[reply["ticket"]]")
		drop(player)
	else if(reply["error"] == "not-yours")
		drop(player)
	else if(!player.gone)
		player.frozen = FALSE
	return reply

/// Takes the state at once, and sends it in the background.
/datum/zonemesh/proc/logout(datum/zonemesh_player/player)
	set waitfor = FALSE
	if(!player || player.gone)
		return
	var/entry = player.entry(player.in_doubt() ? null : player.state())
	disconnect(player)
	var/list/reply = request("logout", "{[entry]}")
	if(!reply["status"] && reply["error"] != "not-yours")
		world.log << "zonemesh: [player.id] goes back to their last save: [reply["message"]]"
		release(player.id, player.epoch)
	drop(player)

/datum/zonemesh/proc/release(id, epoch)
	return request("logout", "{\"player\":[json_encode(id)],\"epoch\":[json_encode(epoch)]}")

/// Forgets a player whom the mesh no longer has here.
/datum/zonemesh/proc/drop(datum/zonemesh_player/player)
	if(!player)
		return
	if(players[player.id] == player)
		players -= player.id
	disconnect(player)

/// The mob leaves the map at once. The client stays a moment, so that a link reaches it first.
/datum/zonemesh/proc/disconnect(datum/zonemesh_player/player)
	var/client/leaving = player.client
	player.client = null
	player.frozen = TRUE
	player.gone = TRUE
	spawn(0)
		if(leaving && leaving.mob)
			put_down_players(leaving.mob)
			leaving.mob.loc = null
		sleep(20)
		// After a reboot, BYOND logs the remaining clients in again.
		if(leaving && !closing)
			del(leaving)

/// Another player whom a mob carries must not go with it.
/datum/zonemesh/proc/put_down_players(mob/body)
	for(var/mob/carried in body.contents)
		if(carried.key)
			carried.loc = body.loc

/// Runs after the mob's Logout(). A client with the same key would otherwise get this mob again.
/datum/zonemesh/proc/discard(mob/body)
	spawn(0)
		if(body && !body.client)
			body.zonemesh_left()

/// Looks a player up once every reply that could bring them has been read: over HTTP, an event can
/// overtake one.
/datum/zonemesh/proc/held(id, epoch)
	var/datum/zonemesh_player/player = players[id]
	while(admissions && !(player && player.epoch == epoch))
		sleep(1)
		player = players[id]
	return player && player.epoch == epoch ? player : null

/datum/zonemesh/proc/evict(list/event)
	logout(held(event["player"], event["epoch"]))

/// Makes the players here match the node's list. One who is leaving is settled by their own reply.
/datum/zonemesh/proc/reconcile(list/listed)
	var/list/epochs = list()
	for(var/list/entry in listed)
		epochs[entry["player"]] = entry["epoch"]
		release_if_unknown(entry["player"], entry["epoch"])
	for(var/id in players)
		var/datum/zonemesh_player/player = players[id]
		if(epochs[id] != player.epoch && (!player.frozen || player.committing))
			drop(player)

/datum/zonemesh/proc/release_if_unknown(id, epoch)
	set waitfor = FALSE
	if(!held(id, epoch))
		release(id, epoch)
