//! Once the faults have ended, no mail is left on its way to or from a player who is online, and each
//! zone is shown the inventory that the model has counted in the vault.

use zonemesh_proto::model::PlayerId;

use crate::model::Model;
use crate::sim::Sim;
use crate::zone::Draft;

impl Sim {
    pub fn mail_comes_to_rest(&mut self) -> Result<(), String> {
        let online = self.zones.iter().flat_map(|zone| {
            zone.run.avatars.keys().map(|&player| (player, (zone.index, zone.host)))
        });
        let online = online.filter(|(player, _)| self.env.model.vouches_for(*player));
        let (players, places): (Vec<_>, Vec<_>) = online.unzip();
        if let Some(player) = Model::awaits_mail(&self.env.disks.vault, &players) {
            return Err(format!("mail-arrives: p{player} is online, and has mail in the vault"));
        }
        for (player, (zone, host)) in players.into_iter().zip(places) {
            let id: PlayerId = format!("p{player}").parse().unwrap();
            let held = &self.env.disks.nodes[host].held[&id].record.belongings;
            if held.is_empty() {
                continue;
            }
            let shown = self.ask(zone, Draft::inventory(player));
            let shown = (shown.coins, Vec::from_iter(shown.items.into_iter().map(|it| it.item)));
            let copy = self.env.disks.record(player).unwrap().belongings.inventory.clone();
            let items = copy.items.iter().map(|item| Some(item.id.to_string()));
            if shown != (copy.coins as i64, items.collect()) {
                return Err(format!("vault-has-it: p{player} has {shown:?}, not {copy:?}"));
            }
        }
        if !self.env.model.records_void {
            self.env.model.check_goods_were_kept();
        }
        Ok(())
    }
}
