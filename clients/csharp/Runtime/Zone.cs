#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Zonemesh.Protocol;

namespace Zonemesh
{
    /// <summary>
    /// A zone's side of the mesh. It belongs to the thread that connects it, which must call
    /// <see cref="Poll"/> each frame: every event is raised, and every task ends, within that call.
    /// Once connected, it reconnects by itself. Each <c>more</c> has further fields of the request.
    /// </summary>
    public sealed class Zone : IDisposable
    {
        private readonly Clock _clock = new();
        private readonly Standing _standing = new();
        private readonly TaskCompletionSource<bool> _closed = new();
        private readonly Session _session;
        private readonly Holdings _holdings;
        private readonly Autosaver _autosaver;
        private readonly Silence _silence;
        private readonly Action<string> _log;
        private readonly TimeSpan? _heartbeat;
        private TimeSpan _nextPing;
        private (Task Task, TimeSpan Deadline)? _closing;
        private Thread? _thread;

        /// <exception cref="ArgumentException">There is no token, or the address is not one.</exception>
        public Zone(ZoneOptions? options = null)
        {
            options ??= new ZoneOptions();
            var address = new NodeAddress(Setting(options.Address, "ZONEMESH_ADDRESS") ?? "[::1]:5005");
            var credentials = new SignInRequest
            {
                Role = options.Role,
                Token = Setting(options.Token, "ZONEMESH_TOKEN")
                    ?? throw new ArgumentException("no token: set ZONEMESH_TOKEN to a line of the node's keys/zone.token"),
                Heartbeat = (long?)options.Heartbeat?.TotalMilliseconds,
            };
            (_log, _heartbeat) = (options.Log, options.Heartbeat);
            On = new Events(_log);
            _session = new Session(address, credentials, _clock);
            _holdings = new Holdings(this);
            _autosaver = new Autosaver(_session, _holdings, _clock, _log);
            _silence = new Silence(_session, _clock, On);
            _session.Reconnected += Restore;
            _session.Heard += Hear;
            _session.Disconnected += On.RaiseDisconnected;
            _session.Ended += End;
        }

        /// <summary>The events, as in <c>zone.On.Speech += line => …</c>.</summary>
        public Events On { get; }

        /// <summary>The name of the node, once connected.</summary>
        public string? Node => _session.Welcome?.Node;

        public bool IsConnected => _session.IsOnline;

        /// <summary>Those whom the zone holds, frozen or not, by id.</summary>
        public IReadOnlyDictionary<string, ZonePlayer> Players => _holdings.Players;

        /// <summary>Ends when the zone has closed, and fails if that is because the node no longer takes its token.</summary>
        public Task Closed => _closed.Task;

        /// <summary>Signs in to the node, or fails. Poll meanwhile.</summary>
        public Task ConnectAsync()
        {
            _thread ??= Thread.CurrentThread;
            return _session.OpenAsync();
        }

        /// <summary>Sends and receives what it can without waiting, raises events and ends tasks.</summary>
        public void Poll()
        {
            CheckThread();
            _session.Poll();
            _clock.Poll();
            _autosaver.Poll();
            _silence.Poll();
            if (_heartbeat is { } heartbeat && IsConnected && _clock.Now >= _nextPing)
            {
                _nextPing = _clock.Now + (heartbeat / 3);
                Post("ping", new JsonValue(), Retry.Never);
            }
            if (_clock.Now >= _closing?.Deadline)
            {
                _session.Dispose();
            }
        }

        /// <summary>Sends any command. While the node is away it waits, and it takes effect only once.</summary>
        /// <param name="durable">Repeats chat and world calls too, at the cost of a disk write.</param>
        public Task<TReply> CallAsync<TReply>(Request<TReply> request, bool durable = false) =>
            Request(request.CommandName, request.Json, durable, request.ReadReply);

        /// <summary>The same with no types, as for a command that is newer than this library.</summary>
        public Task<JsonValue> CallAsync(string command, JsonValue? fields = null, bool durable = false) =>
            Request(command, fields ?? new JsonValue(), durable, reply => reply);

        public Task RegisterAsync(string world, string address, WorldRegisterRequest? more = null) =>
            CallAsync("world-register", new JsonValue { ["world"] = world, ["address"] = address }.With(more?.Json));

        public Task SubscribeAsync(string channel) => CallAsync(new SubscribeRequest { Channel = channel });

        public Task PublishAsync(string channel, JsonValue data, bool durable = false) =>
            CallAsync(new PublishRequest { Channel = channel, Data = data }, durable);

        /// <summary>Fetches a player from the vault. The game has checked who they are.</summary>
        /// <param name="cancel">Stops waiting. If the player still comes, they are logged out.</param>
        public Task<ZonePlayer> LoginAsync(string player, LoginRequest? more = null, CancellationToken cancel = default) =>
            AdmitAsync("login", new JsonValue { ["player"] = player }.With(more?.Json), cancel);

        /// <summary>Takes the player whose ticket this is, and waits if their record is still on its way.</summary>
        public Task<ZonePlayer> ClaimAsync(string ticket, CancellationToken cancel = default) =>
            ClaimAsync(new ClaimRequest { Ticket = ticket }, cancel);

        public async Task<ZonePlayer> ClaimAsync(ClaimRequest request, CancellationToken cancel = default)
        {
            while (true)
            {
                try
                {
                    return await AdmitAsync("claim", request.Json, cancel);
                }
                catch (RefusalException refusal) when (refusal.Code == ErrorCode.InTransit)
                {
                    // The node has waited before it said so, and so there is no need for a pause.
                }
            }
        }

        /// <summary>Saves all of these players or none: both sides of a trade, for one.</summary>
        public Task SaveAsync(params ZonePlayer[] players) =>
            CallAsync(new SaveRequest { Players = Array.ConvertAll(players, player => player.Entry()) });

        /// <summary>From now on, saves all held players whose state has changed, in one request.</summary>
        public void Autosave(TimeSpan every) => _autosaver.Start(
            every > TimeSpan.Zero ? every : throw new ArgumentOutOfRangeException(nameof(every), "the interval must be above zero"));

        /// <summary>Moves all of these players or none.</summary>
        public Task<HandoffPartyReply> HandoffPartyAsync(IEnumerable<ZonePlayer> players, string? world, HandoffPartyRequest? more = null)
        {
            var party = new HandoffPartyRequest { World = world, Players = players.Select(player => player.Entry()).ToArray() };
            return CallAsync(new HandoffPartyRequest(party.Json.With(more?.Json)));
        }

        /// <summary>Reads the records, commits what <paramref name="decide"/> makes of them, and starts again if one changed.</summary>
        /// <param name="decide">
        /// Gets a record for each key. It returns a commit with no versions, or null to give up. It may
        /// run many times, so it must change nothing itself.
        /// </param>
        public Task<CommitReply?> UpdateAsync(IEnumerable<string> keys, Func<IReadOnlyList<SharedRecord>, CommitRequest?> decide) =>
            Updates.RunAsync(this, _clock, keys.ToArray(), decide);

        /// <summary>
        /// For <c>WorldReplaced</c>: hands each player of that world to its successor, late ones too. It
        /// ends once nobody is left, and no ticket to this zone is good any more.
        /// </summary>
        /// <param name="redirect">Sends the player's client to the successor.</param>
        public Task HandOverAsync(string world, Action<ZonePlayer, HandoffReply> redirect)
        {
            var last = _clock.Now + TimeSpan.FromMilliseconds(_session.Welcome?.Timeouts.Ticket ?? 0);
            return HandOver.RunAsync(_holdings, _clock, _log, world, redirect, () => _clock.Now < last && _standing.Hosts(world));
        }

        /// <summary>
        /// Logs everyone out, unregisters the worlds and disconnects. It waits the <c>resume</c> time for
        /// a node that is away, and fails if a state was not saved.
        /// </summary>
        public Task CloseAsync()
        {
            CheckThread();
            if (_closing is null && _session is { IsOpen: true, Welcome: { } welcome })
            {
                var done = new TaskCompletionSource<bool>();
                _closing = (done.Task, _clock.Now + TimeSpan.FromMilliseconds(welcome.Timeouts.Resume));
                var logouts = Players.Values.Select(player => ("logout", player.Farewell()));
                var worlds = _standing.WorldNames.Select(world => ("world-unregister", new JsonValue { ["world"] = world }));
                Close(logouts.Concat(worlds).ToList(), done);
            }
            else if (_closing is null)
            {
                _session.Dispose();
            }
            return _closing?.Task ?? Task.CompletedTask;
        }

        /// <summary>For when no frame will follow: blocks and polls until <see cref="CloseAsync"/> is done, and logs its failure.</summary>
        public void Dispose()
        {
            bool wasOpen = _session.IsOpen;
            var closing = CloseAsync();
            while (_session.IsOpen)
            {
                Thread.Sleep(1);
                Poll();
            }
            if (wasOpen && closing.Exception is { } failure)
            {
                _log($"not every player was saved: {failure.GetBaseException().Message}");
            }
        }

        /// <summary>Sends a request that no caller awaits.</summary>
        internal void Post(string command, JsonValue fields, Retry retry = Retry.WithOp) =>
            Send(command, fields, retry, (_, error) => Report(error));

        private static string? Setting(string? given, string variable) =>
            new[] { given, Environment.GetEnvironmentVariable(variable) }.FirstOrDefault(value => !string.IsNullOrWhiteSpace(value))?.Trim();

        // A resumed zone has registered the world again, so the stored reply to `world-unregister` would be untrue.
        private static Retry RetryOf(string command, bool durable = false) =>
            command == "world-unregister" ? Retry.AsItIs : Commands.IsUnrecorded(command) && !durable ? Retry.Never : Retry.WithOp;

        private void CheckThread()
        {
            if (_thread is not null && _thread != Thread.CurrentThread)
            {
                throw new InvalidOperationException(
                    "a zone belongs to the thread that connected it; avoid Task.Run and ConfigureAwait(false), and with no engine use MainLoop.Run");
            }
        }

        /// <summary>Sends one of the game's requests, which a full queue refuses.</summary>
        private void Ask(string command, JsonValue fields, bool durable, Settle then)
        {
            CheckThread();
            if (_session.IsFull)
            {
                then(JsonValue.Null, new RefusalException(ErrorCode.OverLimit, "too many requests are unanswered; await their replies"));
                return;
            }
            Send(command, fields, RetryOf(command, durable), then);
        }

        private Task<T> Request<T>(string command, JsonValue fields, bool durable, Func<JsonValue, T> read)
        {
            var outcome = new TaskCompletionSource<T>();
            Ask(command, fields, durable, (reply, error) => _ = error is null ? outcome.TrySetResult(read(reply)) : outcome.TrySetException(error));
            return outcome.Task;
        }

        private Task<ZonePlayer> AdmitAsync(string command, JsonValue fields, CancellationToken cancel)
        {
            if (cancel.IsCancellationRequested)
            {
                return Task.FromCanceled<ZonePlayer>(cancel);
            }
            var outcome = new TaskCompletionSource<ZonePlayer>();
            Ask(command, fields, false, (reply, error) =>
            {
                var player = error is null ? Players[reply["player"].Text] : null;
                if (cancel.IsCancellationRequested && player is not null)
                {
                    Post("logout", player.Bare());
                }
                _ = cancel.IsCancellationRequested ? outcome.TrySetCanceled(cancel)
                    : player is null ? outcome.TrySetException(error!) : outcome.TrySetResult(player);
            });
            _ = WatchAsync();
            return outcome.Task;

            // A callback of the token could run on any thread, so it is looked at in each frame.
            async Task WatchAsync()
            {
                while (cancel.CanBeCanceled && !outcome.Task.IsCompleted && await _clock.PauseAsync(TimeSpan.Zero))
                {
                    _ = cancel.IsCancellationRequested && outcome.TrySetCanceled(cancel);
                }
            }
        }

        /// <summary>Every request but an autosave passes here. One that cannot be queued is settled at once.</summary>
        private void Send(string command, JsonValue fields, Retry retry, Settle then)
        {
            Settle? watchers = null;
            try
            {
                fields = _holdings.Screen(command, fields);
                if (_holdings.Defer(command, fields, () => Send(command, fields, retry, then)))
                {
                    return;
                }
                _session.Send(command, fields, retry, (reply, error) => watchers!(reply, error));
            }
            catch (ZonemeshException error)
            {
                then(JsonValue.Null, error);
                return;
            }
            watchers = _standing.Watch(command, fields) + _holdings.Watch(command, fields) + then;
        }

        private void Report(ZonemeshException? error)
        {
            if (error is RefusalException { Code: not ErrorCode.NotYours })
            {
                _log($"a request of the library has failed: {error.Message}");
            }
        }

        private void Restore()
        {
            var requests = _standing.Worlds.Select(settings => (Command: "world-register", Fields: settings))
                .Concat(Players.Values.Where(player => player.Course is not null).Select(player => player.Course!.Value))
                .Concat(_standing.Subscriptions)
                // So that a zone with nothing to restore is told too.
                .Append((Command: "ping", Fields: new JsonValue()))
                .ToList();
            int unanswered = requests.Count;
            foreach (var (command, fields) in requests)
            {
                Send(command, fields, Retry.Never, (_, error) =>
                {
                    if (error is RefusalException refusal && command == "world-register")
                    {
                        LoseWorld(fields["world"].Text, refusal);
                    }
                    else
                    {
                        Report(error);
                    }
                    if (error is not DisconnectedException && --unanswered == 0)
                    {
                        On.RaiseResumed();
                    }
                });
            }
        }

        private void LoseWorld(string world, RefusalException refusal)
        {
            _standing.Forget(world);
            _holdings.Reconcile(world, Array.Empty<WorldRegisterReplyPlayers>());
            On.RaiseWorldLost(world, refusal);
        }

        private void Hear(JsonValue packet)
        {
            _standing.Heard(packet);
            // Handlers come first, so that those of `evict` can bring the player's state up to date.
            On.RaiseOfNode(packet);
            if (packet["from"].Text == "evict")
            {
                _holdings.Evict(new EvictEvent(packet));
            }
        }

        private void Close(List<(string Command, JsonValue Fields)> requests, TaskCompletionSource<bool> done)
        {
            ZonemeshException? failure = null;
            int unanswered = requests.Count + 1;
            void Count(JsonValue reply, ZonemeshException? error)
            {
                failure ??= error is RefusalException { Code: ErrorCode.NotYours or ErrorCode.NoSuchWorld } ? null : error;
                if (--unanswered == 0)
                {
                    _session.Dispose();
                    _holdings.Closed();
                    _ = failure is null ? done.TrySetResult(true) : done.TrySetException(failure);
                }
            }

            requests.ForEach(request => Send(request.Command, request.Fields, RetryOf(request.Command), Count));
            Count(JsonValue.Null, null);
        }

        private void End(ZonemeshException? cause)
        {
            if (cause is not null)
            {
                _log($"the zone has closed: {cause.Message}");
            }
            _holdings.Closed();
            _clock.Stop();
            _ = cause is null ? _closed.TrySetResult(true) : _closed.TrySetException(cause);
        }
    }
}
