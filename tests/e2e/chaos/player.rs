//! A player. Like a game's client, they know only which server they are talking to, and go back to
//! a login server whenever that one does not know them.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use zonemesh::client::{Boarding, Code, Error, Status};

use super::server::{Resident, Server, Servers, is_login_server};

pub struct Player {
    pub name: String,
    pub worlds: Arc<[String]>,
    pub servers: Arc<Servers>,
    /// The mean time between two actions.
    pub pause: Duration,
    pub rng: Rng,
    pub halt: CancellationToken,
}

#[derive(Clone)]
enum Step {
    LogIn { address: String, kick: bool },
    Claim(Boarding),
}

impl Player {
    pub async fn live(mut self) {
        let mut next = None;
        while !self.halt.is_cancelled() {
            let step = next.unwrap_or_else(|| Step::LogIn {
                address: self.pick(is_login_server),
                kick: false,
            });
            next = self.take(step).await;
        }
    }

    /// Enters a world and plays there. Gives the next step, or `None` to start afresh.
    async fn take(&mut self, step: Step) -> Option<Step> {
        let (Step::LogIn { address, .. } | Step::Claim(Boarding { address, .. })) = &step;
        let server = self.servers.at(address);
        let enter = async {
            let server = server.as_ref()?;
            let crashed = &server.crashed;
            match &step {
                Step::LogIn { kick, .. } => {
                    crashed.run_until_cancelled(server.login(&self.name, *kick)).await
                }
                Step::Claim(it) => crashed.run_until_cancelled(server.claim(&it.ticket)).await,
            }
        };
        let next = match (enter.await, step) {
            (Some(Ok(resident)), _) => {
                let server = server?;
                let left = server.crashed.run_until_cancelled(self.play(&server, &resident)).await;
                if let Some(boarding) = left.flatten() {
                    return Some(Step::Claim(boarding));
                }
                None
            }
            (entered, step) => {
                drop(server);
                Self::after_failure(step, entered.and_then(Result::err))
            }
        };
        self.wait(self.pause / 2).await;
        next
    }

    /// With no `error`, the server was away or has crashed.
    fn after_failure(step: Step, error: Option<Error>) -> Option<Step> {
        match (error.as_ref().and_then(Error::code), error, step) {
            (Some(Code::AlreadyOnline), _, Step::LogIn { address, .. }) => {
                Some(Step::LogIn { address, kick: true })
            }
            (Some(Code::BadTicket), Some(Error::Refused(refusal)), _) => {
                let address = refusal.fields.get("login")?.as_str()?.into();
                Some(Step::LogIn { address, kick: false })
            }
            (_, _, step @ Step::Claim(_)) => Some(step),
            (_, _, Step::LogIn { .. }) => None,
        }
    }

    async fn play(&mut self, server: &Server, me: &Resident) -> Option<Boarding> {
        if is_login_server(&server.world) {
            return self.set_out(server, me).await;
        }
        while self.wait(self.pause * 2).await && me.player.status() != Status::Gone {
            match self.rng.u8(..100) {
                0..60 => {
                    let world = self.destination(server);
                    if let Some(boarding) = server.hand_off(me, &world).await {
                        return Some(boarding);
                    }
                }
                60..92 => {
                    let mut others = server.residents();
                    others.retain(|other| other.player.id() != self.name);
                    if let Some(taker) = self.rng.choice(others) {
                        server.trade(me, &taker, self.rng.u64(2..=25)).await;
                    }
                }
                92..94 => server.speak(me).await,
                94..98 => server.logout(me).await,
                // Their client crashes. The zone keeps them, so their next login has to kick.
                _ => break,
            }
        }
        None
    }

    /// Leaves a login server for the world where they last were, or else for any.
    async fn set_out(&mut self, server: &Server, me: &Resident) -> Option<Boarding> {
        let arrival: Value = me.player.arrival().parse().unwrap();
        let mut last = arrival["last"]["world"].as_str().map(String::from);
        while me.player.status() != Status::Gone {
            let world = last.take().unwrap_or_else(|| self.destination(server));
            let boarding = server.hand_off(me, &world).await;
            if boarding.is_some() || !self.wait(self.pause / 2).await {
                return boarding;
            }
        }
        None
    }

    /// Waits for a random time, and says whether the game goes on.
    async fn wait(&mut self, longest: Duration) -> bool {
        let pause = tokio::time::sleep(longest.mul_f64(self.rng.f64()));
        self.halt.run_until_cancelled(pause).await.is_some()
    }

    fn destination(&mut self, from: &Server) -> String {
        self.pick(|world| !is_login_server(world) && world != from.world)
    }

    fn pick(&mut self, fits: impl Fn(&str) -> bool) -> String {
        let worlds = Vec::from_iter(self.worlds.iter().filter(|world| fits(world)));
        self.rng.choice(worlds).unwrap().clone()
    }
}
