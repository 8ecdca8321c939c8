// The end of this world: a shutdown, a reboot, or a new build that takes its name.

/// In tenths of a second. BYOND aborts a world/Del() that has slept for 30 seconds.
#define ZONEMESH_CLOSING_TIME 250

/datum/zonemesh
	/// It lets nobody in any more.
	var/closing = FALSE
	var/is_replaced = FALSE
	/// The hand-over has waited long enough for refused trades to be undone. The last saves stand.
	var/must_hand_over = FALSE

/// Logs everyone out with their state, frees the world's name, and ends the session.
/datum/zonemesh/proc/close()
	closing = TRUE
	for(var/id in players)
		logout(players[id])
	for(var/waited in 1 to ZONEMESH_CLOSING_TIME)
		if(closed || !(length(players) || admissions))
			break
		sleep(1)
	if(closed)
		return
	closed = TRUE
	if(length(players))
		world.log << "zonemesh: the last saves of [length(players)] player(s) are not confirmed"
	else if(session)
		send("world-unregister", "{\"world\":[json_encode(world_name)]}", "[start_id]-close")
	if(session)
		fetch("sign-out?session=[session]")

/// Hands each player to the world's successor, also those who arrive late. Returns once nobody is
/// left, and no ticket to this world is good any more.
/datum/zonemesh/proc/hand_over()
	var/last = world.time + ticket_time
	while(!closing && (length(players) || admissions || world.time < last))
		must_hand_over = world.time >= last
		for(var/id in players)
			send_on(players[id])
		sleep(3)

/datum/zonemesh/proc/send_on(datum/zonemesh_player/player)
	set waitfor = FALSE
	var/mob/body = player.client && player.client.mob
	if(body && body.z)
		handoff(player, world_name, body.x, body.y, body.z)
	else if(body)
		handoff(player, world_name)

#undef ZONEMESH_CLOSING_TIME
