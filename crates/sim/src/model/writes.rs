//! Commits. Each write that carries a request out is put down to that request, which is how the
//! model knows later whether a reply tells the truth.

use zonemesh_core::stored::{Arrival, Cargo, Custody, PostWrite, StoreId, Stored, Write};
use zonemesh_proto::model::limits::FRAME_BYTES;
use zonemesh_proto::model::{Json, PlayerId, Record};

use super::census::{player_of, state_of, world_of};
use super::ledger::Change;
use super::{Intent, Model, Seat, Tenure, VaultFate};
use crate::agenda::Ms;
use crate::disks::{Disks, VaultWrite};
use crate::packet::number;

/// The players whose holder a write to the post of `store` may change.
fn touched_by(disks: &Disks, store: StoreId, write: &PostWrite, touched: &mut Vec<usize>) {
    let mut add = |cargo: &Cargo| touched.extend(cargo.records().into_iter().map(player_of));
    match write {
        PostWrite::Parcel(_, _, parcel) => add(&parcel.cargo),
        PostWrite::Account(other, _) => {
            for (from, to) in [(store, *other), (*other, store)] {
                let outbox =
                    disks.post(from).map(|post| post.parcels.range((to, 0)..=(to, u64::MAX)));
                outbox.into_iter().flatten().for_each(|(_, parcel)| add(&parcel.cargo));
            }
        }
    }
}

/// One commit may address a record to a lost store and then give that store up. The ledger counts
/// in between, to see where the record went.
fn retires(write: &PostWrite) -> bool {
    matches!(write, PostWrite::Account(_, account) if account.retired)
}

impl Model {
    pub fn commit(&mut self, disks: &mut Disks, host: usize, writes: Vec<Write>, made_since: Ms) {
        let mut touched = Vec::new();
        for write in writes {
            if matches!(&write, Write::Post(write) if retires(write)) {
                self.audit(disks, std::mem::take(&mut touched), Change::Node { made_since });
            }
            let store = &disks.nodes[host];
            match &write {
                Write::Held(player, _) => touched.extend(number(player.as_str())),
                Write::Post(write) => touched_by(disks, store.id, write, &mut touched),
                _ => {}
            }
            if !self.records_void && !disks.gone.contains_key(&store.id) {
                self.attribute(host, store, &write, made_since);
                self.book(&write);
            }
            disks.nodes[host].apply(write);
        }
        self.audit(disks, touched, Change::Node { made_since });
    }

    pub fn commit_vault(&mut self, disks: &mut Disks, writes: Vec<VaultWrite>) {
        let (mut touched, mut copies) = (Vec::new(), Vec::new());
        let mut moves_goods = false;
        for write in writes {
            moves_goods |= self.counts_goods() && self.book_in_vault(&disks.vault, &write);
            if matches!(&write, VaultWrite::Post(write) if retires(write)) {
                self.audit(disks, std::mem::take(&mut touched), Change::Vault);
            }
            match &write {
                VaultWrite::Entry(entry) => {
                    touched.push(player_of(&entry.record));
                    copies.extend((!entry.resting).then(|| entry.record.clone()));
                }
                VaultWrite::Post(write) => touched_by(disks, disks.vault.id, write, &mut touched),
                VaultWrite::Quarantine(..)
                | VaultWrite::Sanction(..)
                | VaultWrite::Delete(..)
                | VaultWrite::Shelve(..)
                | VaultWrite::Settled(_)
                | VaultWrite::Condemned(_) => {}
            }
            disks.vault.apply(write);
        }
        self.audit(disks, touched, Change::Vault);
        copies.iter().for_each(|copy| self.check_copied_whole(disks, copy));
        if moves_goods {
            self.count_goods(&disks.vault);
        }
    }

    /// A copy of one side of a trade comes with the other side, unless that has left the node.
    fn check_copied_whole(&self, disks: &Disks, copy: &Record) {
        let player = player_of(copy);
        let Some(state) = state_of(copy).filter(|_| self.vouches_for(player)) else {
            return;
        };
        let save = &self.requests[state.request];
        // An adopted vault learns of players one by one, as their records come home.
        if self.vault != VaultFate::Intact
            || save.intent != Intent::Save
            || !save.names(player, copy.epoch.0)
        {
            return;
        }
        for other in save
            .members
            .iter()
            .filter(|other| other.state.is_some() && self.vouches_for(other.player))
        {
            let id: PlayerId = format!("p{}", other.player).parse().unwrap();
            let held = disks.nodes[save.host].held.get(&id);
            let Some(entry) = disks.vault.entries.get(&id) else {
                continue;
            };
            let behind = entry.record.epoch.0 <= other.epoch
                && state_of(&entry.record).is_none_or(|copied| copied.request < state.request);
            let stayed = held.is_some_and(|held| held.record.epoch.0 == other.epoch);
            assert!(
                !(behind && stayed),
                "copied-as-one: the vault has save {} for p{player}, not for {id}",
                state.request
            );
        }
    }

    fn attribute(&mut self, host: usize, store: &Stored, write: &Write, made_since: Ms) {
        match write {
            Write::Held(_, Some(held)) => {
                self.saved(&held.record, made_since);
                match &held.custody {
                    Custody::World(world) => {
                        let run = store
                            .worlds
                            .get(world)
                            .and_then(|tenancy| number(tenancy.run.as_str()));
                        self.entered(host, world_of(world), run, &held.record, made_since);
                    }
                    Custody::Seat(arrival) => {
                        self.left(&held.record, arrival, arrival.data.as_ref(), made_since)
                    }
                }
            }
            Write::Pass(_, Some(pass)) => self.seated(
                &pass.player,
                None,
                &pass.arrival,
                pass.arrival.data.as_ref(),
                made_since,
            ),
            Write::Post(write) => {
                if let PostWrite::Parcel(_, _, parcel) = &**write {
                    self.posted(&parcel.cargo, made_since);
                }
            }
            _ => {}
        }
    }

    fn posted(&mut self, cargo: &Cargo, made_since: Ms) {
        let states = cargo.records().into_iter().filter_map(|record| record.state.as_ref());
        let size: usize = states.map(Json::size).sum();
        assert!(size < FRAME_BYTES, "outbox-can-be-sent: a parcel has {size} bytes of state");
        match cargo {
            Cargo::Party { players, data } => {
                for (record, arrival) in players {
                    self.saved(record, made_since);
                    self.left(record, arrival, data.as_ref(), made_since);
                }
            }
            Cargo::Pass(pass) => self.seated(
                &pass.player,
                None,
                &pass.arrival,
                pass.arrival.data.as_ref(),
                made_since,
            ),
            Cargo::Home(record) => self.saved(record, made_since),
            Cargo::Login { .. } | Cargo::Copies(_) => {}
        }
    }

    /// The first write that carries a request out needs a request that is still standing.
    fn carried_out(&mut self, id: usize, made_since: Ms) {
        let request = &self.requests[id];
        if !request.durable {
            assert!(
                !request.has_failed(),
                "failure-changes-nothing: request {id} failed, and is committed"
            );
            assert!(
                self.may_act(request, made_since),
                "ended-connection-aborts: request {id} is committed"
            );
            self.requests[id].durable = true;
        }
    }

    fn saved(&mut self, record: &Record, made_since: Ms) {
        let Some(state) = state_of(record) else {
            return;
        };
        let (player, request) = (player_of(record), &self.requests[state.request]);
        let member = request.member(player).filter(|member| member.state == Some(state));
        let member =
            member.unwrap_or_else(|| panic!("own-state: p{player} has another's state, {state}"));
        if !request.durable && self.vouches_for(player) {
            let moves = u64::from(matches!(request.intent, Intent::Handoff { .. }));
            let fenced = record.epoch.0 == member.epoch + moves;
            assert!(
                fenced,
                "epoch-fences: request {} is saved in epoch {}",
                state.request, record.epoch
            );
        }
        self.carried_out(state.request, made_since);
    }

    fn left(&mut self, record: &Record, arrival: &Arrival, data: Option<&Json>, made_since: Ms) {
        let epoch = (!record.guest).then_some(record.epoch.0);
        self.seated(&record.player, epoch, arrival, data, made_since);
    }

    fn seated(
        &mut self,
        player: &PlayerId,
        epoch: Option<u64>,
        arrival: &Arrival,
        data: Option<&Json>,
        made_since: Ms,
    ) {
        if self.seats.contains_key(&arrival.ticket) {
            return;
        }
        let id = data.and_then(|data| data.as_str().parse().ok());
        let id: usize = id.expect("byte-for-byte: a seat has lost its handoff's data");
        let (player, world) = (number(player.as_str()).unwrap(), world_of(&arrival.world));
        let request = &self.requests[id];
        let asked = match request.intent {
            Intent::Handoff { world: to } => {
                to == world && epoch.is_none_or(|epoch| request.names(player, epoch - 1))
            }
            _ => request.intent == Intent::Issue { player, world },
        };
        assert!(
            asked,
            "epochs-rise: request {id} did not ask for p{player} in w{world} with epoch {epoch:?}"
        );
        let left = epoch.and_then(|epoch| self.tenures.get(&(player, epoch - 1)));
        let evicted =
            left.is_some_and(|left| left.evicted_at > Some(self.nodes[left.host].booted_at));
        assert!(!evicted, "eviction-aborts: request {id} hands p{player} off after the `evict`");
        self.carried_out(id, made_since);
        self.seats
            .insert(arrival.ticket, Seat { player, world, epoch, request: id, claimed_by: None });
    }

    fn entered(
        &mut self,
        host: usize,
        world: usize,
        run: Option<usize>,
        record: &Record,
        made_since: Ms,
    ) {
        let (player, epoch) = (player_of(record), record.epoch.0);
        if record.guest || !self.vouches_for(player) {
            return;
        }
        if let Some(tenure) = self.tenures.get(&(player, epoch)) {
            let same = (tenure.host, tenure.world) == (host, world);
            return assert!(
                same,
                "one-zone-an-epoch: p{player} is in a second world in epoch {epoch}"
            );
        }
        let asked = self.requests.iter().rev().any(|request| {
            let asks = match request.intent {
                Intent::Login { player: wanted, world: into, .. } => {
                    (wanted, into) == (player, world)
                }
                Intent::Claim { .. } => record.epoch != record.generation().first_epoch(),
                _ => false,
            };
            asks && request.host == host && self.may_act(request, made_since)
        });
        assert!(
            asked,
            "ended-connection-aborts: no request that stands has put p{player} in w{world}"
        );
        let account = &mut self.accounts[player];
        let recovered =
            !account.is_superseded(epoch) && std::mem::take(&mut account.owes_recovered);
        let tenure = Tenure {
            host,
            world,
            run,
            first_state: state_of(record),
            recovered,
            told: None,
            evicted_at: None,
            last_mail: None,
        };
        self.tenures.insert((player, epoch), tenure);
    }
}
