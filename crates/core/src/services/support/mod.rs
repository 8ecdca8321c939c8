//! Requests about stored players and what they share, most of them the operator's. The vault answers
//! them.

use crate::context::{Caller, Context, Handled};
use crate::game::inventory::{Exchange, Ids, Owner};
use crate::model::limits::named;
use crate::model::{Goods, Letter};
use crate::part::{Command, Ended, NodeEvent, Part, commands};
use crate::players::Players;
use crate::vault::{Answer, Question, Summary, SupportRequest, Who, check_entry};
use crate::wire::packet::to_json;
use crate::wire::request::{OnePlayer, Page, PlayerGet, PlayerOrName, PlayerPut};
use crate::wire::shared::{
    SharedExport, SharedImport, SharedImported, SharedList, SharedNames, SharedPage,
};
use crate::wire::support::{
    self, AuditRequest, LedgerQuery, MailSend, OperatorLog, PlayerRollback,
};
use crate::wire::trade::Wanted;
use crate::wire::{Code, Failure, mail, reply};

#[derive(Debug, Default)]
pub(crate) struct Support;

pub(crate) struct Uses<'a> {
    pub players: &'a Players,
}

impl Part for Support {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "player-lookup" => player_lookup [waits] -> reply::LookedUp,
        "player-get" => player_get [waits, operator_only] -> reply::StoredPlayer,
        "player-belongings" => player_belongings [waits, operator_only] -> mail::Owned,
        "player-export" => player_export [waits, operator_only] -> reply::Exported,
        "player-history" => player_history [waits, operator_only] -> support::PlayerHistory,
        "player-put" => player_put [once, waits, operator_only] -> support::PlayerStored,
        "player-rollback" => player_rollback [once, waits, operator_only] -> support::RolledBack,
        "mail-send" => mail_send [once, waits, operator_only],
        "ledger" => ledger [waits, operator_only] -> support::LedgerPage,
        "audit" => audit [waits, operator_only] -> support::Audited,
        "operator-log" => operator_log [waits, operator_only] -> support::OperatorActions,
        "player-delete" => player_delete [once, waits, operator_only],
        "quarantine-list" => quarantine_list [waits, operator_only] -> reply::Quarantine,
        "shared-list" => shared_list [waits, operator_only] -> SharedNames,
        "shared-export" => shared_export [waits, operator_only] -> SharedPage,
        "shared-import" => shared_import [once, waits, grows, operator_only] -> SharedImported,
    };

    /// This part's requests are questions to the vault, which the context keeps and cleans up.
    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, _: &Ended) {}

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        if let NodeEvent::Answer(answer) = event
            && let Answer::Found(request, summary) = &**answer
            && cx.vault.has_question(*request)
        {
            let Summary { player, name, resting, seen_at, last } = summary.clone();
            let online = !resting && uses.players.roster().knows(&player);
            cx.reply_to(*request, &reply::LookedUp { player, name, online, seen_at, last });
        }
    }
}

/// New goods for an operator's letter.
fn make(cx: &mut Context, give: &[Wanted]) -> Result<Goods, Failure> {
    if give.is_empty() {
        return Ok(Goods::default());
    }
    Failure::check_size("`give`", give.len(), named::OFFER_LOTS)?;
    let moves = give.iter().map(|it| Ok(it.lot()?.moved(None, Some(&Owner::Letter))));
    let (moves, catalogue) = (moves.collect::<Result<Vec<_>, Failure>>()?, cx.catalogue()?);
    let mut exchange = Exchange::new(&catalogue, Ids::new(cx.random_seed()));
    exchange.run(&moves)?;
    Ok(exchange.take(&Owner::Letter).into())
}

impl Support {
    fn player_lookup(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerOrName,
    ) -> Handled {
        let who = Who::try_from(d)?;
        cx.ask_vault(caller, |serial| Question::Lookup(serial, who))
    }

    fn ask_support(&self, cx: &mut Context, caller: &Caller, request: SupportRequest) -> Handled {
        cx.ask_vault(caller, |serial| Question::Support(serial, request))
    }

    fn player_get(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerGet,
    ) -> Handled {
        let who = Who::try_from(PlayerOrName { player: d.player, name: d.name })?;
        let request = match (d.epoch, d.at) {
            (epoch, None) => SupportRequest::Get(who, epoch),
            (None, Some(at)) => SupportRequest::Version(who, at),
            _ => return Err(Code::BadRequest.because("give either `at` or `epoch`")),
        };
        self.ask_support(cx, caller, request)
    }

    fn player_history(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerOrName,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::History(Who::try_from(d)?))
    }

    fn player_rollback(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerRollback,
    ) -> Handled {
        let resume = cx.settings.timeouts.resume;
        self.ask_support(cx, caller, SupportRequest::Rollback(d, resume))
    }

    fn mail_send(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: MailSend,
    ) -> Handled {
        Failure::check_letter(d.data.as_ref())?;
        Failure::check_text("`reason`", d.reason.as_deref())?;
        let letter = Letter { sent_at: cx.now.wall, data: d.data, ..Letter::default() };
        let letter = letter.with(make(cx, &d.give)?);
        if letter.data.is_none() && !letter.has_goods() {
            return Err(Code::BadRequest.because("a letter needs `data`, or something to `give`"));
        }
        Failure::check_size("the letter", letter.size(), named::OFFER_BYTES)?;
        let reason = d.reason.unwrap_or_else(|| caller.command().into());
        self.ask_support(cx, caller, SupportRequest::Mail { to: d.player, letter, reason })
    }

    fn ledger(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: LedgerQuery,
    ) -> Handled {
        Failure::check_text("`container`", d.container.as_deref())?;
        self.ask_support(cx, caller, SupportRequest::Ledger(d))
    }

    fn audit(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: AuditRequest,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::Audit(d))
    }

    fn operator_log(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: OperatorLog,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::Actions(d))
    }

    fn player_belongings(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerOrName,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::Belongings(Who::try_from(d)?))
    }

    fn player_export(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: Page,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::Export(d))
    }

    fn player_put(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: PlayerPut,
    ) -> Handled {
        Failure::check_body("`state`", d.state.as_ref())?;
        Failure::check_belongings(d.inventory.as_deref(), d.inbox.as_deref().unwrap_or_default())?;
        self.ask_support(cx, caller, SupportRequest::Put(d))
    }

    fn player_delete(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: OnePlayer,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::Delete(d.player))
    }

    fn quarantine_list(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: Page,
    ) -> Handled {
        self.ask_support(cx, caller, SupportRequest::ListQuarantine(d))
    }

    fn shared_list(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: SharedList,
    ) -> Handled {
        Failure::check_text("`after`", d.after.as_deref())?;
        self.ask_support(cx, caller, SupportRequest::ListShared(d))
    }

    fn shared_export(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: SharedExport,
    ) -> Handled {
        Failure::check_text("`after`", d.after.as_deref())?;
        self.ask_support(cx, caller, SupportRequest::ExportShared(d))
    }

    fn shared_import(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: SharedImport,
    ) -> Handled {
        Failure::check_size("the list of `entries`", d.entries.len(), named::PAGE_SHARED)?;
        Failure::check_size("`entries`", to_json(&d.entries).len(), named::PARTY_BYTES)?;
        d.entries.iter().try_for_each(check_entry)?;
        self.ask_support(cx, caller, SupportRequest::ImportShared(d))
    }
}
