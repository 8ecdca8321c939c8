#nullable enable
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Threading.Tasks;
using Zonemesh.Protocol;

namespace Zonemesh
{
    /// <summary>Only a held player may act. A frozen one awaits their commit, handoff or logout.</summary>
    public enum PlayerStatus { Held, Frozen, Gone }

    /// <summary>
    /// A player, for as long as this zone holds them at one epoch. Each <c>more</c> has further fields
    /// of the request.
    /// </summary>
    public sealed class ZonePlayer
    {
        private readonly Zone _zone;
        private JsonValue _state = JsonValue.Null;
        // A guest must never be sent with a state, not even a null one.
        private bool _hasHadState;

        internal ZonePlayer(Zone zone, JsonValue arrival)
        {
            (_zone, Arrival, State) = (zone, arrival, arrival["state"]);
            (Id, Name, World, Epoch) = (arrival["player"].Text, arrival["name"].Text, arrival["world"].Text, (long)arrival["epoch"]);
            Saved = State.ToString();
        }

        public string Id { get; }

        public string Name { get; }

        public string World { get; }

        public long Epoch { get; }

        /// <summary>The reply that brought them, for a <see cref="LoginReply"/> or a <see cref="ClaimReply"/>.</summary>
        public JsonValue Arrival { get; }

        /// <summary>Yours to change. It is sent with each save, handoff and logout. A new player's is JSON's null.</summary>
        [AllowNull]
        public JsonValue State
        {
            get => _state;
            set
            {
                _state = value ?? JsonValue.Null;
                _hasHadState |= !_state.IsNull;
            }
        }

        public PlayerStatus Status =>
            IsGone ? PlayerStatus.Gone : Departures.Count > 0 || IsCommitting ? PlayerStatus.Frozen : PlayerStatus.Held;

        /// <summary>The undecided requests that would take the player from this zone.</summary>
        internal List<string> Departures { get; } = new();

        /// <summary>Their unanswered saves.</summary>
        internal int Saves { get; set; }

        /// <summary>Those of the saves that have other players too.</summary>
        internal int Trades { get; set; }

        internal bool IsCommitting { get; set; }

        /// <summary>The node does not hold them. An undecided departure may yet tell why.</summary>
        internal bool IsMissing { get; set; }

        internal bool IsGone { get; set; }

        /// <summary>How many exchanges have named them.</summary>
        internal long Exchanges { get; set; }

        /// <summary>How many had at their last save.</summary>
        internal long ExchangesSaved { get; set; }

        /// <summary>Their state in the last exchange, as JSON, if that was a save.</summary>
        internal string? Half { get; set; }

        /// <summary>Their state may be half of an exchange, so only the game may save it.</summary>
        internal bool IsInDoubt => IsCommitting || Exchanges > ExchangesSaved;

        /// <summary>A trade or mail of theirs may yet be refused.</summary>
        internal bool AwaitsExchange => Saves > 0 && IsInDoubt;

        /// <summary>The state that was last loaded or sent to be saved, or null if that failed.</summary>
        internal string? Saved { get; set; }

        /// <summary>The autosave has logged why it cannot save them.</summary>
        internal bool IsTroubled { get; set; }

        /// <summary>The last course that the node took. It keeps none across a restart.</summary>
        internal (string Command, JsonValue Fields)? Course { get; set; }

        /// <summary>The player as an entry of <c>save</c>, <c>commit</c> or <c>handoff-party</c>, by default as they are.</summary>
        public PlayerEntry Entry(PlayerEntry? more = null) => new(Whole(more));

        /// <summary>Ends once the state is on disk.</summary>
        public Task SaveAsync(PlayerEntry? more = null) => _zone.CallAsync(new SaveRequest { Players = new[] { Entry(more) } });

        /// <summary>Gives the ticket once the player has left. After a refusal they have not.</summary>
        /// <param name="world">Null if <paramref name="more"/> has a map and a position instead.</param>
        public Task<HandoffReply> HandoffAsync(string? world, HandoffRequest? more = null) =>
            _zone.CallAsync(new HandoffRequest(new JsonValue { ["world"] = world }.With(Whole(more))));

        public Task LogoutAsync(LogoutRequest? more = null) => _zone.CallAsync(new LogoutRequest(Whole(more)));

        /// <summary>Passes on what the player typed: a line of chat, a whisper or a command.</summary>
        public Task<SpeakReply> SpeakAsync(string speech, SpeakRequest? more = null) =>
            _zone.CallAsync(new SpeakRequest(new JsonValue { ["player"] = Id, ["speech"] = speech }.With(more?.Json)));

        internal Task<HandoffReply> HandOverAsync(string world) =>
            _zone.CallAsync(new HandoffRequest(Farewell().With(new JsonValue { ["world"] = world })));

        /// <summary>The fields that name the player, with no state.</summary>
        internal JsonValue Bare() => new() { ["player"] = Id, ["epoch"] = Epoch };

        /// <summary>For the library's own logout or handoff. The last save stands if an exchange is in doubt.</summary>
        internal JsonValue Farewell() => IsInDoubt ? Bare() : Whole(null);

        private JsonValue Whole(View? more) => Bare().With(_hasHadState ? new JsonValue { ["state"] = State } : null).With(more?.Json);
    }
}
