//! Answering tickets in Chromium, with a link for support: the ledger, the timeline and the audit.

use serde_json::{Value, json};

use crate::browser::{Browser, on_desk_and_phone};
use crate::console::MARKUP;
use crate::support::{Mesh, Player, Web, Zone, eventually_eq};

pub fn login(zone: &mut Zone, player: &str, name: &str) -> Player {
    Player::of(&zone.ok("login", json!({"player": player, "name": name})))
}

/// Signs in for support, and goes to a player's page as a person would.
pub fn open_player(browser: &Browser, mesh: &Mesh, name: &str) {
    browser.open(&Web::support_link(&mesh["alpha"]));
    browser.wait_for("#contact", "live");
    browser.fill("#query", name);
    browser.choose("#found", name);
    browser.wait_for("#player", name);
}

fn pass_on(zone: &mut Zone, from: Value, to: Value, item: &Value, reason: &str) {
    zone.ok("commit", json!({"moves": [{"from": from, "to": to, "item": item}], "reason": reason}));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_lost_wand_is_followed_from_an_offline_players_ledger_to_its_owner() {
    on_desk_and_phone(|browser| {
        let (mesh, _web) = Web::start(Mesh::plan(&["alpha"]).items());
        let mut forest = mesh["alpha"].world("Forest");
        let (ann, bob) = (login(&mut forest, "7", "Rosalind"), login(&mut forest, "8", "Bob"));
        let (wand, chest) = (forest.create(&ann, "wand"), json!({"container": "chest/1"}));
        pass_on(&mut forest, ann.held(), chest.clone(), &wand, MARKUP);
        pass_on(&mut forest, chest, bob.held(), &wand, "looted");
        (1..=50).for_each(|coins| forest.grant(&ann, coins));
        forest.ok("logout", ann.held());

        browser.open(&Web::support_link(&mesh["alpha"]));
        browser.wait_for(".world", "Bob");
        browser.fill("#query", "SALI");
        eventually_eq(|| browser.texts("#found a"), ["Rosalind id 7 offline"]);
        browser.choose("#found", "Rosalind");
        browser.choose("#views", "Ledger");
        browser.wait_for("#ledger tr", "+ 50 coins made → Rosalind coins-grant in Forest");
        assert_eq!(browser.texts("#ledger tbody tr").len(), 50);
        browser.choose("#ledger", "Next page");
        browser.wait_for("#ledger tr", &format!("− wand Rosalind → chest/1 {MARKUP}"));
        assert_eq!(browser.evaluate("document.querySelectorAll('main img').length"), 0);

        browser.choose("#ledger", "chest/1");
        browser.wait_for("#container", "It is empty.");
        browser.wait_for("#ledger tr", "− wand chest/1 → Bob looted");
        browser.choose("#ledger", "wand");
        browser.wait_for("#ledger h2", wand.as_str().unwrap());
        assert_eq!(browser.texts("#ledger tbody tr").len(), 3);
        browser.choose("#ledger", "Bob");
        browser.choose("#belongings", "wand");
        browser.wait_for("#ledger tr", "wand made → Rosalind item-create");
        assert_eq!(browser.log("browser"), [""; 0], "the page has errors");
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_timeline_shows_differences_and_a_rollback_says_first_what_it_will_do() {
    const STEAM: u64 = 76_561_197_960_287_931;
    on_desk_and_phone(|browser| {
        let (mesh, _web) = Web::start(Mesh::plan(&["alpha"]).items());
        let (mut forest, mut operator) = (mesh["alpha"].world("Forest"), mesh["alpha"].operator());
        let (ann, bob) = (login(&mut forest, "7", "Ann"), login(&mut forest, "8", "Bob"));
        let wand = forest.create(&ann, "wand");
        forest.grant(&ann, 100);
        let long = |end: &str| "x".repeat(500) + end;
        let old = json!({"steam": STEAM, "same": STEAM, "pets": ["cat"], "notes": long("old")});
        forest.ok("logout", ann.with(json!({"state": old})));
        let ann = login(&mut forest, "7", "Ann");
        forest.grant(&ann, 9000);
        pass_on(&mut forest, ann.held(), bob.held(), &wand, "gift");
        let new = json!({"steam": STEAM + 1, "same": STEAM, "pets": ["cat", MARKUP], "notes": long("new")});
        forest.ok("logout", ann.with(json!({"state": new})));

        open_player(browser, &mesh, "Ann");
        browser.wait_for("#state", &format!(r#""same": {STEAM}"#));
        browser.choose("#views", "Timeline");
        browser.wait_for(".version", "Now Nothing has changed.");
        let tail = "x".repeat(20);
        let changes = [
            "coins 100 → 9,100".into(),
            "wand − 1".into(),
            format!(r#"state.notes …{tail}old" → …{tail}new""#),
            format!(r#"state.pets[1] + "{MARKUP}""#),
            format!("state.steam {STEAM} → {}", STEAM + 1),
        ];
        let mut shown = browser.texts(".version:nth-of-type(2) li");
        shown[2..].sort();
        assert_eq!(shown, changes);

        browser.click(".version:nth-of-type(3) h3 a");
        browser.wait_for("#belongings", "Belongings then 100 coins");
        browser.wait_for("#state", &format!(r#""steam": {STEAM}"#));
        browser.choose("#timeline", "Roll back");
        browser.wait_for("dialog", "− 9,000 coins Passed on since, and left there wand: with Bob");
        assert_eq!(operator.ok("player-get", json!({"player": "7"}))["state"], new);
        browser.double_click("dialog .main");
        browser.wait_for("dialog", "Done. Belongings − 9,000 coins");
        browser.choose("dialog", "Close");
        assert_eq!(operator.ok("player-get", json!({"player": "7"}))["state"], old);
        browser.choose("#timeline", "Timeline");
        browser.wait_for(".version", "coins 9,100 → 100");

        (0..10).for_each(|level| mesh["alpha"].rest(&mut forest, "7", json!({"level": level})));
        browser.wait_for(".version", "state.level 8 → 9");
        browser.choose("#timeline", "Next page");
        browser.wait_for(".version", "No earlier version is kept.");
        browser.choose("#views", "Operators");
        browser.wait_for("#log", "player-rollback on alpha");
        assert_eq!(browser.texts("#log tbody tr").len(), 1);
        assert_eq!(browser.log("browser"), [""; 0], "the page has errors");
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_audit_shows_its_progress_findings_totals_and_who_gained_most() {
    on_desk_and_phone(|browser| {
        let (mut mesh, _web) = Web::start(Mesh::plan(&["alpha"]).items());
        let mut forest = mesh["alpha"].world("Forest");
        let (ann, bob) = (login(&mut forest, "7", "Ann"), login(&mut forest, "8", "Bob"));
        forest.grant(&ann, (1 << 53) - 1);
        forest.grant(&bob, 2);
        let chest = |at| json!({"to": {"container": format!("chest/{at}")}, "kind": "ore"});
        for first in (0..200).step_by(10) {
            forest.ok("commit", json!({"moves": Vec::from_iter((first..first + 10).map(chest))}));
        }
        forest.ok("logout", bob.held());
        browser.open(&Web::support_link(&mesh["alpha"]));
        browser.choose("nav", "Audit");
        browser.hold_back("/v1/audit", "after");
        browser.choose("#audit", "Run an audit");
        browser.wait_for("#progress", "So far: 2 players");
        browser.let_through();
        browser.wait_for("#progress", "Checked 2 players, 200 containers, 0 shops");
        browser.wait_for("#findings", "None.");
        browser.wait_for("#totals tr", "coins 9,007,199,254,740,993 0 9,007,199,254,740,993");
        browser.wait_for("#gains tr", "Bob 2 coins coins-grant 2");

        let node = &mut mesh["alpha"];
        node.terminate();
        node.damage_player("8");
        browser.wait_for("#lost", "does not answer");
        node.start();
        mesh.settle();
        browser.choose("#audit", "Run an audit");
        browser.wait_for("#progress", "damaged");
        assert_eq!(browser.texts("#findings"), [""; 0]);
        mesh["alpha"]
            .operator()
            .ok("player-put", json!({"player": "8", "name": "Bob", "state": 1}));
        browser.evaluate("document.querySelector('[name=until]').value = '2001-01-01T00:00'");
        browser.choose("#audit", "Run an audit");
        browser.wait_for("#findings", "there should be 9007199254740993");
        browser.wait_for("#gains", "Nobody has gained money.");

        browser.choose("nav", "Log");
        browser.wait_for("#log tr", "player-put on alpha Bob");
    });
}
