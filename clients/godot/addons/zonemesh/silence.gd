extends RefCounted
## Tells the game of a frozen node, which ends no connection.
##
## To end it here would gain nothing, and could cost the players of a node that is only slow.

signal began
signal ended

const _Session := preload("session.gd")

const TICK_MSEC := 1000
## A pause of this process itself can use up one.
const SILENT_TICKS := 2

var _session: _Session
var _due_msec := Time.get_ticks_msec() + TICK_MSEC
## For how many ticks the ping has been unanswered, or -1 if none is.
var _waited := -1


func _init(session: _Session) -> void:
	_session = session


func poll() -> void:
	if Time.get_ticks_msec() < _due_msec:
		return
	_due_msec = Time.get_ticks_msec() + TICK_MSEC
	if _waited >= 0:
		_waited += 1
		if _waited == SILENT_TICKS:
			began.emit()
	elif _session.phase == _Session.Phase.ONLINE:
		_waited = 0
		_session.send("ping", {}, _Session.Retry.NEVER, _answered)


func _answered(reply: ZonemeshReply) -> void:
	var is_back := _waited >= SILENT_TICKS and reply.ok
	_waited = -1
	if is_back:
		ended.emit()
