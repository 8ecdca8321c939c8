#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Zonemesh.Protocol;

namespace Zonemesh.Tests
{
    /// <summary>Does what the conformance runner asks, with the C# client. README.md has the protocol.</summary>
    internal sealed class Driver
    {
        private static readonly StreamWriter Output = new(Console.OpenStandardOutput()) { AutoFlush = true };

        private readonly Dictionary<string, ZonePlayer> _known = new();
        private readonly Dictionary<string, CancellationTokenSource> _logins = new();
        private Zone _zone = new();

        public static void Run()
        {
            var driver = new Driver();
            using var input = new StreamReader(Console.OpenStandardInput());
            MainLoop.Run(() => driver._zone.Poll(), async () =>
            {
                while (await Task.Run(input.ReadLine) is { } line)
                {
                    driver.Answer(JsonValue.Parse(line));
                }
            });
        }

        private static void Say(JsonValue line) => Output.Write($"{line}\n");

        private static void Tell(string from, JsonValue? fields = null) =>
            Say(new JsonValue { ["event"] = new JsonValue { ["from"] = from }.With(fields) });

        private static void Log(string line)
        {
            if (line.StartsWith("a request", StringComparison.Ordinal))
            {
                Tell("fault", new JsonValue { ["error"] = line });
            }
        }

        private static async Task<JsonValue> Done(Task task)
        {
            await task;
            return new JsonValue();
        }

        private static JsonValue Done(Action action)
        {
            action();
            return new JsonValue();
        }

        private async void Answer(JsonValue step)
        {
            JsonValue result;
            try
            {
                result = await PerformAsync(step);
            }
            catch (Exception error)
            {
                result = (error as RefusalException)?.Fields.Json
                    ?? new JsonValue { ["error"] = error is DisconnectedException ? "disconnected" : error.ToString() };
            }
            Say(new JsonValue { ["id"] = step["id"], ["result"] = result });
        }

        private async Task<JsonValue> PerformAsync(JsonValue step)
        {
            var d = step.Has("d") ? step["d"] : new JsonValue();
            string id = step["player"].Text, world = step["world"].Text;
            ZonePlayer Player() => _known[id];
            ZonePlayer[] Party() => step["players"].Items.Select(member => _known[member.Text]).ToArray();
            return step["do"].Text switch
            {
                "connect" => await ConnectAsync(step),
                "close" => await Done(_zone.CloseAsync()),
                "cancel" => Done(_logins[step["request"].Text].Cancel),
                "call" => await _zone.CallAsync(step["c"].Text, d, (bool?)step["durable"] ?? false),
                "register" => await Done(_zone.RegisterAsync(world, step["address"].Text, new(d))),
                "subscribe" => await Done(_zone.SubscribeAsync(step["channel"].Text)),
                "publish" => await Done(_zone.PublishAsync(step["channel"].Text, step["data"])),
                "login" => Remember(await _zone.LoginAsync(id, new(d), (_logins[step["id"].Text] = new()).Token)),
                "claim" => Remember(await _zone.ClaimAsync(step["ticket"].Text)),
                "set" => Done(() => Player().State = step["state"]),
                "change" => Done(() => Player().State[step["field"].Text] = step["value"]),
                "autosave" => Done(() => _zone.Autosave(TimeSpan.FromMilliseconds((double)step["every"]))),
                "look" => new JsonValue { ["status"] = Player().Status.ToString().ToLowerInvariant(), ["state"] = Player().State },
                "players" => new JsonValue
                {
                    ["players"] = JsonValue.Array(_zone.Players.Keys.OrderBy(key => key, StringComparer.Ordinal).Select(key => (JsonValue)key)),
                    ["connected"] = _zone.IsConnected,
                },
                "save" => await Done(Player().SaveAsync(new(d))),
                "trade" => await Done(_zone.SaveAsync(Party())),
                "handoff" => (await Player().HandoffAsync(world, new(d))).Json,
                "party" => (await _zone.HandoffPartyAsync(Party(), world)).Json,
                "hand-over" => await Done(_zone.HandOverAsync(world, (_, _) => { })),
                "logout" => await Done(Player().LogoutAsync(new(d))),
                "speak" => (await Player().SpeakAsync(step["speech"].Text)).Json,
                "update" => await UpdateAsync(step, d),
                "position" when Course.PositionAt(step["course"], (double)step["at"]) is var (x, y, z) =>
                    new JsonValue { ["x"] = x, ["y"] = y, ["z"] = z },
                var verb => throw new ArgumentException($"there is no verb {verb}"),
            };
        }

        private async Task<JsonValue> ConnectAsync(JsonValue step)
        {
            var heartbeat = step.Has("heartbeat") ? TimeSpan.FromMilliseconds((double)step["heartbeat"]) : (TimeSpan?)null;
            _zone = new Zone(new ZoneOptions { Token = (string?)step["token"], Heartbeat = heartbeat, Log = Log });
            _zone.On.Any += _ => throw new InvalidOperationException("a handler that fails stops no other");
            _zone.On.Any += packet => Tell(packet["from"].Text, packet);
            _zone.On.PlayerLost += (player, reason) =>
                Tell("player-lost", new JsonValue { ["player"] = player.Id, ["reason"] = reason.ToString().ToLowerInvariant() });
            _zone.On.WorldLost += (world, refusal) => Tell("world-lost", new JsonValue { ["world"] = world, ["error"] = refusal.Code });
            _zone.On.Disconnected += _ => Tell("disconnected");
            _zone.On.Resumed += () => Tell("resumed");
            _zone.On.NodeSilent += () => Tell("node-silent");
            _zone.On.NodeBack += () => Tell("node-back");
            await _zone.ConnectAsync();
            Watch();
            return new JsonValue { ["node"] = _zone.Node };
        }

        private async void Watch()
        {
            try
            {
                await _zone.Closed;
            }
            catch (RefusalException refusal)
            {
                Tell("closed", new JsonValue { ["error"] = refusal.Code });
            }
        }

        private JsonValue Remember(ZonePlayer player) => (_known[player.Id] = player).Arrival;

        private async Task<JsonValue> UpdateAsync(JsonValue step, JsonValue d)
        {
            int tries = 0;
            var reply = await _zone.UpdateAsync(step["keys"].Items.Select(key => key.Text), read =>
            {
                tries++;
                long Had(string key) => read.Where(record => record.Key == key).Max(record => (long?)record.Value) ?? 0;
                var records = step["add"].Fields.Select(add => new CommitRequestRecords { Key = add.Key, Value = Had(add.Key) + (long)add.Value }).ToArray();
                long price = step["add"].Fields.Values.Sum(coins => (long)coins);
                var players = _known.TryGetValue(step["player"].Text, out var payer)
                    ? new[] { payer.Entry(new() { State = new JsonValue { ["coins"] = (long)payer.State["coins"] - price } }) }
                    : Array.Empty<PlayerEntry>();
                return records.Any(record => (long)record.Value < 0) ? null : new CommitRequest(d.Clone()) { Records = records, Players = players };
            });
            return new JsonValue { ["committed"] = reply is not null, ["tries"] = tries }.With(reply?.Json);
        }
    }
}
