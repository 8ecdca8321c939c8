#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Mirror;
using UnityEngine;
using Zonemesh.Protocol;

namespace Zonemesh.Samples
{
    /// <summary>
    /// As a server, it is one world of the mesh. As a client, it follows a handoff to the next server.
    /// Leave Offline Scene empty, or Mirror destroys it between the two.
    /// </summary>
    [RequireComponent(typeof(ZoneAuthenticator))]
    public class ZoneNetworkManager : NetworkManager
    {
        [Tooltip("The world's name, unless a node starts this server and sets ZONEMESH_WORLD.")]
        public string World = "Forest";

        [Tooltip("For how many seconds a client may stay with no player: before it has joined, or after its handoff.")]
        public float IdleSeconds = 60;

        private readonly Dictionary<NetworkConnectionToClient, float> _idleSince = new();
        private readonly Dictionary<ZonePlayer, NetworkConnectionToClient> _connections = new();
        private RedirectMessage? _redirect;

        /// <summary>The mesh, while this is a server.</summary>
        public Zone? Zone { get; private set; }

        private PortTransport Ported =>
            transport as PortTransport ?? throw new InvalidOperationException("use a transport that has a port, such as KCP");

        /// <summary>A client's player. Keep what is to be saved in their State, and let them act only while they are Held.</summary>
        public static ZonePlayer? PlayerOf(NetworkConnectionToClient conn) => conn.authenticationData as ZonePlayer;

        public override void Start()
        {
            if (Environment.GetEnvironmentVariable("ZONEMESH_PORT") is { } port)
            {
                Ported.Port = ushort.Parse(port, CultureInfo.InvariantCulture);
            }
            base.Start();
        }

        public override void Update()
        {
            base.Update();
            Zone?.Poll();
            DropIdleClients();
            FollowRedirect();
        }

        public override async void OnStartServer()
        {
            try
            {
                var zone = Zone = new Zone(new ZoneOptions { Log = Debug.LogError });
                zone.On.PlayerLost += (player, _) => Unseat(player)?.Disconnect();
                zone.On.WorldReplaced += replaced => zone.HandOverAsync(replaced.World, Redirect);
                zone.On.WorldLost += (_, refusal) => Fail(refusal);
                zone.Autosave(TimeSpan.FromSeconds(10));
                await zone.ConnectAsync();
                await zone.RegisterAsync(
                    Environment.GetEnvironmentVariable("ZONEMESH_WORLD") ?? World,
                    Environment.GetEnvironmentVariable("ZONEMESH_PUBLIC_ADDRESS") ?? $"{networkAddress}:{Ported.Port}");
                await zone.Closed;
            }
            catch (Exception error)
            {
                Fail(error);
            }
        }

        /// <summary>Mirror also calls this when the application quits. It returns once everyone is saved.</summary>
        public override void OnStopServer()
        {
            Zone?.Dispose();
            Zone = null;
        }

        public override async void OnServerDisconnect(NetworkConnectionToClient conn)
        {
            base.OnServerDisconnect(conn);
            _idleSince.Remove(conn);
            (conn.authenticationData as CancellationTokenSource)?.Cancel();
            if (PlayerOf(conn) is { } player && Unseat(player) is not null && player.Status != PlayerStatus.Gone)
            {
                try
                {
                    await player.LogoutAsync();
                }
                catch (RefusalException refusal) when (refusal.Code == ErrorCode.NotYours)
                {
                    // Their handoff or eviction came first.
                }
            }
        }

        public override void OnStartClient() => NetworkClient.RegisterHandler<RedirectMessage>(message => _redirect = message);

        /// <summary>Call this on the server, as from a portal's trigger. After a RefusalException the player is still here.</summary>
        public async Task HandoffAsync(NetworkConnectionToClient conn, string world, HandoffRequest? more = null)
        {
            if (PlayerOf(conn) is { Status: PlayerStatus.Held } player)
            {
                Redirect(player, await player.HandoffAsync(world, more));
            }
        }

        internal void NoteIdle(NetworkConnectionToClient conn) => _idleSince[conn] = Time.unscaledTime;

        internal void Seat(NetworkConnectionToClient conn, ZonePlayer player)
        {
            (conn.authenticationData, _connections[player]) = (player, conn);
            _idleSince.Remove(conn);
        }

        private static void Fail(Exception error)
        {
            Debug.LogError($"this server is no world of the mesh: {error.Message}");
            Application.Quit(1);
        }

        private NetworkConnectionToClient? Unseat(ZonePlayer player) => _connections.Remove(player, out var conn) ? conn : null;

        private void Redirect(ZonePlayer player, HandoffReply to)
        {
            if (Unseat(player) is { } conn)
            {
                // The client disconnects itself. Doing so here could lose the message.
                conn.Send(new RedirectMessage { Address = to.Address, Ticket = to.Ticket });
                NetworkServer.DestroyPlayerForConnection(conn);
                // One that stays, and asks Mirror for a new player object, must not get the items again.
                conn.authenticationData = "handed off";
                NoteIdle(conn);
            }
        }

        /// <summary>Or they could take all of Mirror's connections.</summary>
        private void DropIdleClients()
        {
            while (_idleSince.Count > 0 && _idleSince.FirstOrDefault(idle => Time.unscaledTime - idle.Value > IdleSeconds).Key is { } conn)
            {
                _idleSince.Remove(conn);
                conn.Disconnect();
            }
        }

        /// <summary>It takes two frames or more, since a transport may report the disconnection late.</summary>
        private void FollowRedirect()
        {
            if (_redirect is not { } to)
            {
                return;
            }
            if (NetworkClient.isConnected)
            {
                StopClient();
            }
            else if (mode == NetworkManagerMode.Offline)
            {
                int colon = to.Address.LastIndexOf(':');
                _redirect = null;
                networkAddress = to.Address[..colon].Trim('[', ']');
                Ported.Port = ushort.Parse(to.Address[(colon + 1)..], CultureInfo.InvariantCulture);
                GetComponent<ZoneAuthenticator>().Ticket = to.Ticket;
                StartClient();
            }
        }
    }
}
