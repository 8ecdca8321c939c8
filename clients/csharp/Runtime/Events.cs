#nullable enable
using System;

namespace Zonemesh
{
    public enum LossReason { Kicked, Superseded, Missing, Unregistered }

    /// <summary>
    /// The library's events and the node's. Handlers run within <see cref="Zone.Poll"/>, and one that
    /// throws stops no other.
    /// </summary>
    public sealed partial class Events
    {
        private readonly Action<string> _log;

        internal Events(Action<string> log) => _log = log;

        /// <summary>Each event of the node as it came, also one that is newer than this library.</summary>
        public event Action<JsonValue>? Any;

        /// <summary>Disconnect this player. The zone neither handed them off nor logged them out.</summary>
        public event Action<ZonePlayer, LossReason>? PlayerLost;

        /// <summary>The world could not be registered again, and its players are lost.</summary>
        public event Action<string, RefusalException>? WorldLost;

        /// <summary>The library is reconnecting. The game can go on.</summary>
        public event Action<ZonemeshException>? Disconnected;

        /// <summary>Worlds, players, subscriptions and watches are in step with the node again.</summary>
        public event Action? Resumed;

        /// <summary>The node has not answered for two seconds. <see cref="NodeBack"/> or <see cref="Disconnected"/> follows.</summary>
        public event Action? NodeSilent;

        /// <summary>It answers again, and nothing was lost.</summary>
        public event Action? NodeBack;

        internal void RaiseOfNode(JsonValue packet)
        {
            Raise(Any, packet);
            RaiseTyped(packet);
        }

        internal void RaisePlayerLost(ZonePlayer player, LossReason reason) => Each(PlayerLost, handler => handler(player, reason));

        internal void RaiseWorldLost(string world, RefusalException refusal) => Each(WorldLost, handler => handler(world, refusal));

        internal void RaiseDisconnected(ZonemeshException cause) => Raise(Disconnected, cause);

        internal void RaiseResumed() => Each(Resumed, handler => handler());

        internal void RaiseNodeSilent() => Each(NodeSilent, handler => handler());

        internal void RaiseNodeBack() => Each(NodeBack, handler => handler());

        private void Raise<T>(Action<T>? handlers, T argument) => Each(handlers, handler => handler(argument));

        private void Each<T>(T? handlers, Action<T> call) where T : Delegate
        {
            foreach (var handler in handlers?.GetInvocationList() ?? Array.Empty<Delegate>())
            {
                try
                {
                    call((T)handler);
                }
                catch (Exception error)
                {
                    _log($"a handler has failed: {error}");
                }
            }
        }
    }
}
