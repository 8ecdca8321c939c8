// What the samples use of Unity, Godot and Mirror, with the same signatures. Mirror's server and
// its one client are in this process, and a client reaches that server whatever address it dials.
#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Godot
{
    public class Node
    {
        public virtual void _Ready() { }
        public virtual void _Process(double delta) { }
        public virtual void _ExitTree() { }
    }

    public static class GD
    {
        public static void PushError(string message) => Console.Error.WriteLine(message);
    }

    // So that a sample whose names clash with the engine's does not compile.
    public static class Json { }
}

namespace UnityEngine
{
    public class MonoBehaviour
    {
        internal MonoBehaviour[] Siblings { get; set; } = Array.Empty<MonoBehaviour>();
        public T GetComponent<T>() => Siblings.OfType<T>().Single();
    }

    [AttributeUsage(AttributeTargets.Class)]
    public sealed class RequireComponent : Attribute
    {
        public RequireComponent(Type requiredComponent) { }
    }

    [AttributeUsage(AttributeTargets.Field)]
    public sealed class TooltipAttribute : Attribute
    {
        public TooltipAttribute(string tooltip) { }
    }

    public static class Debug
    {
        public static bool isDebugBuild { get; internal set; }
        internal static List<string> Warnings { get; } = new();
        public static void LogWarning(object message) => Warnings.Add($"{message}");
        public static void LogError(object message) => Console.Error.WriteLine(message);
    }

    public static class Time
    {
        public static float unscaledTime { get; internal set; }
    }

    public static class Application
    {
        public static void Quit(int exitCode) => Environment.Exit(exitCode);
    }
}

namespace Mirror
{
    public interface NetworkMessage { }

    public interface PortTransport
    {
        ushort Port { get; set; }
    }

    public abstract class Transport : UnityEngine.MonoBehaviour { }

    public enum NetworkManagerMode { Offline, ServerOnly, ClientOnly, Host }

    /// <summary>Messages arrive in a later frame.</summary>
    internal static class Wire
    {
        public static Queue<Action> InFlight { get; } = new();
        public static NetworkManager? Server { get; set; }
        public static NetworkManager? Client { get; set; }
        public static NetworkConnectionToClient? Connection { get; set; }
        public static Dictionary<Type, Delegate> Handlers { get; } = new();
    }

    public class NetworkConnectionToClient
    {
        public object? authenticationData;
        public bool isAuthenticated;

        public void Send<T>(T message, int channelId = 0) where T : struct, NetworkMessage =>
            Wire.InFlight.Enqueue(() => ((Action<T>)Wire.Handlers[typeof(T)])(message));

        public void Disconnect()
        {
            Wire.Connection = null;
            Wire.InFlight.Enqueue(() => Wire.Server!.OnServerDisconnect(this));
            Wire.InFlight.Enqueue(() => Wire.Client!.mode = NetworkManagerMode.Offline);
        }
    }

    public static class NetworkServer
    {
        public static void RegisterHandler<T>(Action<NetworkConnectionToClient, T> handler, bool requireAuthentication = true)
            where T : struct, NetworkMessage => Wire.Handlers[typeof(T)] = handler;

        public static void DestroyPlayerForConnection(NetworkConnectionToClient conn) { }
    }

    public static class NetworkClient
    {
        public static bool isConnected => Wire.Connection is not null;

        public static void RegisterHandler<T>(Action<T> handler, bool requireAuthentication = true)
            where T : struct, NetworkMessage => Wire.Handlers[typeof(T)] = handler;

        public static void Send<T>(T message, int channelId = 0) where T : struct, NetworkMessage
        {
            var from = Wire.Connection!;
            Wire.InFlight.Enqueue(() => ((Action<NetworkConnectionToClient, T>)Wire.Handlers[typeof(T)])(from, message));
        }
    }

    public abstract class NetworkAuthenticator : UnityEngine.MonoBehaviour
    {
        public virtual void OnStartServer() { }
        public virtual void OnStartClient() { }
        public virtual void OnServerAuthenticate(NetworkConnectionToClient conn) { }
        public virtual void OnClientAuthenticate() { }
        protected void ServerAccept(NetworkConnectionToClient conn) => conn.isAuthenticated = true;
        protected void ServerReject(NetworkConnectionToClient conn) => conn.Disconnect();
        protected void ClientAccept() { }
    }

    public class NetworkManager : UnityEngine.MonoBehaviour
    {
        public Transport? transport;
        public NetworkAuthenticator? authenticator;
        public string networkAddress = "localhost";

        public NetworkManagerMode mode { get; internal set; }

        public virtual void Start() { }
        public virtual void Update() { }
        public virtual void OnStartServer() { }
        public virtual void OnStopServer() { }
        public virtual void OnStartClient() { }
        public virtual void OnServerDisconnect(NetworkConnectionToClient conn) { }

        public void StartServer()
        {
            (mode, Wire.Server) = (NetworkManagerMode.ServerOnly, this);
            authenticator!.OnStartServer();
            OnStartServer();
        }

        public void StartClient()
        {
            (mode, Wire.Client, Wire.Connection) = (NetworkManagerMode.ClientOnly, this, new NetworkConnectionToClient());
            Wire.Server!.authenticator!.OnServerAuthenticate(Wire.Connection);
            authenticator!.OnStartClient();
            OnStartClient();
            authenticator.OnClientAuthenticate();
        }

        public void StopClient() => Wire.Connection?.Disconnect();
    }
}
