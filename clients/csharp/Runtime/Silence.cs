#nullable enable
using System;

namespace Zonemesh
{
    /// <summary>
    /// Tells the game of a frozen node, which ends no connection. To end it here would gain nothing, and
    /// could cost the players of a node that is only slow.
    /// </summary>
    internal sealed class Silence
    {
        // A pause of this process itself can use up one.
        private const int SilentTicks = 2;
        private static readonly TimeSpan Tick = TimeSpan.FromSeconds(1);

        private readonly Session _session;
        private readonly Clock _clock;
        private readonly Events _events;
        private TimeSpan _due = Tick;
        // For how many ticks the ping has been unanswered.
        private int? _waited;

        public Silence(Session session, Clock clock, Events events) => (_session, _clock, _events) = (session, clock, events);

        public void Poll()
        {
            if (_clock.Now < _due)
            {
                return;
            }
            _due = _clock.Now + Tick;
            if (_waited is null && _session.IsOnline)
            {
                _waited = 0;
                _session.Send("ping", new JsonValue(), Retry.Never, Answered);
            }
            else if (++_waited == SilentTicks)
            {
                _events.RaiseNodeSilent();
            }
        }

        private void Answered(JsonValue reply, ZonemeshException? error)
        {
            bool isBack = _waited >= SilentTicks && error is null;
            _waited = null;
            if (isBack)
            {
                _events.RaiseNodeBack();
            }
        }
    }
}
