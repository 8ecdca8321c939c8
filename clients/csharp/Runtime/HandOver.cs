#nullable enable
using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using Zonemesh.Protocol;

namespace Zonemesh
{
    /// <summary>The old zone's half of a new build: handing every player to the world's own name.</summary>
    internal static class HandOver
    {
        // How often it looks for players who have come, or whose commit has ended.
        private static readonly TimeSpan LookTime = TimeSpan.FromMilliseconds(20);
        // The pause after a refusal, as while the successor is away.
        private static readonly TimeSpan RetryTime = TimeSpan.FromMilliseconds(250);

        /// <summary>Ends once nobody is left, and <paramref name="mayCome"/> says that nobody is on their way here.</summary>
        public static async Task RunAsync(
            Holdings holdings, Clock clock, Action<string> log, string world, Action<ZonePlayer, HandoffReply> redirect, Func<bool> mayCome)
        {
            var underway = new HashSet<ZonePlayer>();
            async Task MoveAsync(ZonePlayer player)
            {
                try
                {
                    redirect(player, await player.HandOverAsync(world));
                }
                catch (ZonemeshException)
                {
                    await clock.PauseAsync(RetryTime);
                }
                catch (Exception error)
                {
                    log($"cannot redirect player {(JsonValue)player.Id}: {error}");
                }
                underway.Remove(player);
            }

            do
            {
                var left = holdings.In(world);
                if (left.Count == 0 && underway.Count == 0 && !mayCome())
                {
                    return;
                }
                foreach (var player in left)
                {
                    // For as long as this runs anyway, the game has time to undo a refusal, and to save.
                    bool mustWait = player.AwaitsExchange || (player.IsInDoubt && mayCome());
                    if (player.Status == PlayerStatus.Held && !mustWait && underway.Add(player))
                    {
                        _ = MoveAsync(player);
                    }
                }
            }
            while (await clock.PauseAsync(LookTime));
        }
    }
}
