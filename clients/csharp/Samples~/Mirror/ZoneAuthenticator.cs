#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using Mirror;
using UnityEngine;
using Zonemesh.Protocol;

namespace Zonemesh.Samples
{
    /// <summary>Admits a client by the ticket of a handoff, or else logs their account in.</summary>
    public class ZoneAuthenticator : NetworkAuthenticator
    {
        /// <summary>What the client shows at its first login, such as a Steam session ticket.</summary>
        public string Credentials { get; set; } = "";

        /// <summary>What the client shows instead after a handoff. It works once.</summary>
        public string Ticket { get; set; } = "";

        private ZoneNetworkManager Manager => GetComponent<ZoneNetworkManager>();

        public override void OnStartServer() => NetworkServer.RegisterHandler<JoinMessage>(OnJoin, false);

        public override void OnServerAuthenticate(NetworkConnectionToClient conn) => Manager.NoteIdle(conn);

        public override void OnStartClient() => NetworkClient.RegisterHandler<WelcomeMessage>(_ => ClientAccept(), false);

        public override void OnClientAuthenticate()
        {
            // The account's credentials go only to the server that the player chose.
            NetworkClient.Send(new JoinMessage { Credentials = Ticket.Length > 0 ? "" : Credentials, Ticket = Ticket });
            Ticket = "";
        }

        /// <summary>
        /// Override this to ask your account service for the player's id, or null. The mesh believes any
        /// id, so until then only the editor and development builds let anybody in, as whom they say.
        /// </summary>
        protected virtual Task<string?> VerifyAsync(string credentials) => Debug.isDebugBuild
            ? Task.FromResult<string?>(credentials)
            : throw new NotSupportedException("override ZoneAuthenticator.VerifyAsync to check accounts in a release build");

        private async void OnJoin(NetworkConnectionToClient conn, JoinMessage join)
        {
            if (conn.authenticationData is not null)
            {
                return;
            }
            // The manager cancels this if the client leaves meanwhile.
            using var present = new CancellationTokenSource();
            conn.authenticationData = present;
            try
            {
                if (await AdmitAsync(join, present.Token) is { } player)
                {
                    Manager.Seat(conn, player);
                    conn.Send(new WelcomeMessage());
                    ServerAccept(conn);
                    return;
                }
            }
            catch (Exception error) when (error is not OperationCanceledException)
            {
                Debug.LogWarning($"a client cannot join: {error.Message}");
            }
            catch (OperationCanceledException)
            {
                // Either it has left, or the account service has timed out.
            }
            conn.authenticationData = "refused";
            if (!present.IsCancellationRequested)
            {
                ServerReject(conn);
            }
        }

        private async Task<ZonePlayer?> AdmitAsync(JoinMessage join, CancellationToken cancel)
        {
            if (Manager.Zone is not { } zone)
            {
                return null;
            }
            if (!string.IsNullOrEmpty(join.Ticket))
            {
                return await zone.ClaimAsync(join.Ticket, cancel);
            }
            return await VerifyAsync(join.Credentials) is { } id ? await zone.LoginAsync(id, new LoginRequest { Kick = true }, cancel) : null;
        }
    }
}
