#nullable enable
using System;
using System.Reflection;
using System.Threading.Tasks;
using Mirror;
using UnityEngine;
using Zonemesh.Protocol;
using Zonemesh.Samples;
using static Zonemesh.Tests.Check;

namespace Zonemesh.Tests
{
    /// <summary>The samples for the engines, between the stand-ins and the node in the environment.</summary>
    internal static class SampleTests
    {
        public static void TheGodotNodeIsAWorldWhileItIsInTheTree()
        {
            var node = new MeshNode();
            IsAWorld(node._Ready, () => node._Process(0), node._ExitTree);
        }

        public static void TheUnityBehaviourIsAWorldUntilItIsDestroyed()
        {
            var behaviour = new MeshBehaviour();
            Action Message(string name) => () => typeof(MeshBehaviour).GetMethod(name, BindingFlags.NonPublic | BindingFlags.Instance)!.Invoke(behaviour, null);
            IsAWorld(Message("Start"), Message("Update"), Message("OnDestroy"));
        }

        public static void AMirrorServerReadsItsPortAndItsClientFollowsAHandoff()
        {
            var (server, client) = (Manager(), Manager());
            using var other = new Zone();
            MainLoop.Run((Action)server.Update + client.Update + other.Poll + Deliver, async () =>
            {
                Environment.SetEnvironmentVariable("ZONEMESH_PORT", "7001");
                server.Start();
                server.StartServer();
                await ZoneTests.OpenAsync(other, "Elsewhere");
                Equal((await ResolveAsync(other, "Forest")).Address, "localhost:7001");

                client.GetComponent<ZoneAuthenticator>().Credentials = "ann";
                client.StartClient();
                await Eventually(() => client.mode == NetworkManagerMode.Offline);
                Equal(Debug.Warnings[0].Contains("override ZoneAuthenticator.VerifyAsync"), true);

                Debug.isDebugBuild = true;
                client.StartClient();
                var ann = await JoinedAsync("Forest");
                ann.State = 5;
                OutstayTheIdleTime(server);
                Equal(NetworkClient.isConnected, true);
                await server.Zone!.RegisterAsync("Cave", "[::1]:7002");
                await server.HandoffAsync(Wire.Connection!, "Cave");
                ann = await JoinedAsync("Cave");
                Equal((client.networkAddress, ((PortTransport)client.transport!).Port, (int)ann.State), ("::1", (ushort)7002, 5));

                ann.State = 6;
                client.StopClient();
                await Eventually(() => ann.Status == PlayerStatus.Gone);
                Equal((int)(await other.LoginAsync("ann")).State, 6);

                // The first never says who it is. The second stays after its handoff.
                server.authenticator!.OnServerAuthenticate(Wire.Connection = new NetworkConnectionToClient());
                OutstayTheIdleTime(server);
                Equal(NetworkClient.isConnected, false);
                await Eventually(() => Wire.InFlight.Count == 0);
                await server.Zone.CallAsync(new WorldUnregisterRequest { World = "Cave" });
                client.StartClient();
                await JoinedAsync("Forest");
                NetworkClient.RegisterHandler<RedirectMessage>(_ => { });
                await server.HandoffAsync(Wire.Connection!, "Elsewhere");
                Equal(NetworkClient.isConnected, true);
                OutstayTheIdleTime(server);
                Equal(NetworkClient.isConnected, false);
                server.OnStopServer();
            });
        }

        private static void OutstayTheIdleTime(ZoneNetworkManager server)
        {
            Time.unscaledTime += server.IdleSeconds + 1;
            server.Update();
        }

        private static ZoneNetworkManager Manager()
        {
            var (manager, authenticator) = (new ZoneNetworkManager { transport = new Kcp() }, new ZoneAuthenticator());
            manager.authenticator = authenticator;
            manager.Siblings = authenticator.Siblings = new MonoBehaviour[] { manager, authenticator };
            return manager;
        }

        private static void Deliver()
        {
            if (Wire.InFlight.TryDequeue(out var arrive))
            {
                arrive();
            }
        }

        private static async Task<ZonePlayer> JoinedAsync(string world)
        {
            await Eventually(() => Wire.Connection is { isAuthenticated: true } conn && ZoneNetworkManager.PlayerOf(conn)?.World == world);
            return ZoneNetworkManager.PlayerOf(Wire.Connection!)!;
        }

        private static async Task<WorldResolveReply> ResolveAsync(Zone zone, string world)
        {
            Task<WorldResolveReply>? asking = null;
            await Eventually(() => (asking = asking is null || asking.IsFaulted ? zone.CallAsync(new WorldResolveRequest { World = world }) : asking)
                .IsCompletedSuccessfully);
            return await asking!;
        }

        private static void IsAWorld(Action start, Action eachFrame, Action end)
        {
            using var other = new Zone();
            MainLoop.Run(eachFrame + other.Poll, async () =>
            {
                start();
                await other.ConnectAsync();
                await ResolveAsync(other, "Forest");
                end();
                Equal((await other.CallAsync(new WorldListRequest())).Worlds.Count, 0);
            });
        }

        private sealed class Kcp : Transport, PortTransport
        {
            public ushort Port { get; set; } = 7777;
        }
    }
}
