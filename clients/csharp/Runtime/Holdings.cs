#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using Zonemesh.Protocol;

namespace Zonemesh
{
    /// <summary>
    /// Whom this zone holds, kept true from the requests, replies and events that pass. A player leaves
    /// in one of two ways: their own handoff or logout succeeds, or they are reported lost. No state of
    /// theirs is sent while a commit of theirs is undecided, since it fits only one outcome. Nor do they
    /// leave with a state that counts on an undecided or refused trade.
    /// </summary>
    internal sealed class Holdings
    {
        private readonly Zone _zone;
        // The epochs of those whom only the node lists. A repeated grant may explain them.
        private readonly Dictionary<string, long> _strangers = new();
        // The departures that wait for an exchange. A player has one at most.
        private readonly List<(List<ZonePlayer> Party, Action Resume)> _deferred = new();
        private int _grants;

        public Holdings(Zone zone) => _zone = zone;

        public Dictionary<string, ZonePlayer> Players { get; } = new();

        public List<ZonePlayer> In(string world)
        {
            string key = Names.Fold(world);
            return Players.Values.Where(player => player.World == world || Names.Fold(player.World) == key).ToList();
        }

        /// <summary>Gives the fields that a request may be sent with now, or throws <c>busy</c>.</summary>
        public JsonValue Screen(string command, JsonValue fields)
        {
            bool writes = Departs(command) || command is "save" or "commit";
            foreach (var (player, entry) in NamedIn(fields))
            {
                // If the refusal of a trade or a departure is lost, its repeat could follow a commit.
                bool isBehind = command == "commit" && (player.Trades > 0 || player.Departures.Count > 0);
                if (writes && (player.IsCommitting || isBehind || WouldSplit(command, player, entry)))
                {
                    if (command == "logout" && !HasMail(entry))
                    {
                        return player.Bare();
                    }
                    NoteExchange(command, fields);
                    throw new RefusalException(
                        ErrorCode.Busy, $"player {player.Id} has a commit, trade or handoff that is undecided, or refused and not undone");
                }
            }
            return fields;
        }

        /// <summary>Whether this departure must wait for a trade or mail. If so, <paramref name="resume"/> is to make it anew.</summary>
        public bool Defer(string command, JsonValue fields, Action resume)
        {
            var party = Departs(command) ? NamedIn(fields).FindAll(named => named.Entry.Has("state")).ConvertAll(named => named.Player) : null;
            if (party is null || !party.Exists(player => player.AwaitsExchange))
            {
                return false;
            }
            party.ForEach(player => player.Departures.Add("deferred"));
            _deferred.Add((party, resume));
            return true;
        }

        /// <summary>Notes a request that has been queued, and gives what notes its outcome.</summary>
        public Settle Watch(string command, JsonValue fields)
        {
            if (command is "login" or "claim")
            {
                _grants++;
                return Granted;
            }
            if (command is "world-register" or "world-unregister")
            {
                string world = fields["world"].Text;
                return (reply, error) =>
                {
                    if (error is null && command == "world-register")
                    {
                        Reconcile(world, new WorldRegisterReply(reply).Players);
                    }
                    else if (error is null)
                    {
                        In(world).ForEach(player => Lose(player, LossReason.Unregistered));
                    }
                };
            }
            NoteExchange(command, fields);
            var all = NamedIn(fields);
            var watchers = all.ConvertAll(named => Watch(command, fields, named.Player, named.Entry));
            return (reply, error) =>
            {
                watchers.ForEach(note => note(reply, error));
                if (command == "save")
                {
                    ResumeDeferred(player => error is not null && all.Exists(named => named.Player == player));
                }
            };
        }

        public void SaveFailed(ZonePlayer player, ZonemeshException error)
        {
            player.Saved = null;
            Review(player, IsDisowned(player, error));
        }

        /// <summary>Brings a world's players in step with the node's list of them.</summary>
        public void Reconcile(string world, IEnumerable<WorldRegisterReplyPlayers> listed)
        {
            var epochs = listed.ToDictionary(entry => entry.Player, entry => entry.Epoch);
            foreach (var player in In(world))
            {
                Review(player, isMissing: !Strike(epochs, player));
            }
            foreach (var (id, epoch) in epochs)
            {
                _strangers[id] = epoch;
            }
            ReleaseStrangers();
        }

        public void Evict(EvictEvent eviction)
        {
            if (Players.TryGetValue(eviction.Player, out var player) && player.Epoch == eviction.Epoch)
            {
                if (eviction.Deadline is not null && !player.Departures.Contains("logout"))
                {
                    _zone.Post("logout", player.Farewell());
                }
                Lose(player, eviction.Reason == "kicked" ? LossReason.Kicked : LossReason.Superseded);
            }
        }

        public void Closed() => Players.Values.ToList().ForEach(player => Lose(player, LossReason.Missing));

        private static bool Departs(string command) => command is "handoff" or "handoff-party" or "logout";

        private static bool IsTrade(string command, JsonValue fields) => command == "save" && Count(fields["players"]) > 1;

        private static bool HasMail(JsonValue entry) => Count(entry["send"]) + Count(entry["ack"]) > 0;

        /// <summary>Whether this departure could save half of an exchange.</summary>
        private static bool WouldSplit(string command, ZonePlayer player, JsonValue entry) =>
            Departs(command) && entry.Has("state") && player.IsInDoubt && (player.Departures.Count > 0
                || (command != "logout" && player.Saves == 0 && !HasMail(entry) && entry["state"].ToString() == player.Half));

        private static int Count(JsonValue list) => list.Kind == JsonKind.Array ? list.Items.Count : 0;

        private static bool IsDisowned(ZonePlayer player, ZonemeshException error) =>
            error is RefusalException { Code: ErrorCode.NotYours } refusal && refusal.Fields.Players.Contains(player.Id);

        /// <summary>Takes the player off the list, if it has them at their epoch.</summary>
        private static bool Strike(Dictionary<string, long> epochs, ZonePlayer player) =>
            epochs.TryGetValue(player.Id, out long epoch) && epoch == player.Epoch && epochs.Remove(player.Id);

        private Settle Watch(string command, JsonValue fields, ZonePlayer player, JsonValue entry)
        {
            bool departs = Departs(command), commits = command == "commit", saves = command == "save";
            int trades = IsTrade(command, fields) ? 1 : 0;
            var state = entry.Has("state") ? entry["state"] : null;
            var course = command is "wtl" or "d" or "d3" ? fields.Clone() : null;
            long exchanges = player.Exchanges;
            if (state is not null && (departs || saves))
            {
                // Or an eviction would write an older state over this one.
                player.State = state;
            }
            string? proposed = commits ? state?.ToString() : null;
            if (state is not null && saves)
            {
                player.Saved = state.ToString();
            }
            if (departs)
            {
                player.Departures.Add(command);
            }
            player.Saves += saves ? 1 : 0;
            player.Trades += trades;
            player.IsCommitting |= commits;

            return (_, error) =>
            {
                player.Departures.Remove(command);
                player.Saves -= saves ? 1 : 0;
                player.Trades -= trades;
                player.IsCommitting &= !commits;
                if (error is not null && saves)
                {
                    SaveFailed(player, error);
                }
                else if (error is not null)
                {
                    Review(player, IsDisowned(player, error));
                }
                else if (departs)
                {
                    Forget(player);
                }
                else if (course is not null)
                {
                    player.Course = (command, course);
                }
                else if (commits || saves)
                {
                    player.State = commits && state is not null ? state : player.State;
                    player.Saved = proposed ?? player.Saved;
                    player.ExchangesSaved = exchanges;
                }
            };
        }

        private List<(ZonePlayer Player, JsonValue Entry)> NamedIn(JsonValue fields)
        {
            var named = new List<(ZonePlayer, JsonValue)>();
            foreach (var entry in fields["players"].Kind == JsonKind.Array ? fields["players"].Items : new[] { fields })
            {
                // As at the node, an id may be a number, and an epoch a float or a text.
                if (entry is not null && !entry["player"].IsNull && Players.TryGetValue(entry["player"].Text, out var player)
                    && (!entry.Has("epoch")
                        || (long.TryParse(entry["epoch"].Text, NumberStyles.Float, CultureInfo.InvariantCulture, out long epoch) && epoch == player.Epoch)))
                {
                    named.Add((player, entry));
                }
            }
            return named;
        }

        /// <summary>In one, a player's own state is only half: of mail, a trade, or a commit that has it.</summary>
        private void NoteExchange(string command, JsonValue fields)
        {
            foreach (var (player, entry) in NamedIn(fields))
            {
                bool isAhead = command == "commit" && entry.Has("state") && entry["state"].DeepEquals(player.State)
                    && player.State.ToString() != player.Saved;
                if (isAhead || IsTrade(command, fields) || HasMail(entry))
                {
                    player.Exchanges++;
                    player.Half = command == "save" ? entry["state"].ToString() : null;
                }
            }
        }

        /// <summary>Gives each deferred departure another try, now that a save has been answered.</summary>
        private void ResumeDeferred(Predicate<ZonePlayer> isRefused)
        {
            var deferred = _deferred.ToList();
            _deferred.Clear();
            foreach (var (party, resume) in deferred)
            {
                bool isStale = party.Exists(isRefused);
                if (isStale)
                {
                    // While they are frozen, `Screen` keeps their state back.
                    resume();
                }
                party.ForEach(player => player.Departures.Remove("deferred"));
                if (!isStale)
                {
                    resume();
                }
                party.ForEach(player => Review(player, false));
            }
        }

        private void Granted(JsonValue reply, ZonemeshException? error)
        {
            _grants--;
            if (error is null)
            {
                var player = new ZonePlayer(_zone, reply);
                if (Players.TryGetValue(player.Id, out var earlier))
                {
                    Lose(earlier, LossReason.Superseded);
                }
                Players[player.Id] = player;
                Strike(_strangers, player);
            }
            ReleaseStrangers();
        }

        private void ReleaseStrangers()
        {
            if (_grants == 0)
            {
                foreach (var (id, epoch) in _strangers)
                {
                    _zone.Post("logout", new JsonValue { ["player"] = id, ["epoch"] = epoch });
                }
                _strangers.Clear();
            }
        }

        private void Review(ZonePlayer player, bool isMissing)
        {
            player.IsMissing |= isMissing;
            if (player.IsMissing && player.Departures.Count == 0)
            {
                Lose(player, LossReason.Missing);
            }
        }

        private void Lose(ZonePlayer player, LossReason reason)
        {
            if (Forget(player))
            {
                _zone.On.RaisePlayerLost(player, reason);
            }
        }

        private bool Forget(ZonePlayer player)
        {
            bool wasHere = !player.IsGone && Players.Remove(player.Id);
            player.IsGone = true;
            return wasHere;
        }
    }
}
