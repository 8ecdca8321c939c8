//! `[[queue]]` in `check` and in a reload.

use std::fs;

use super::*;
use crate::scene::*;

#[test]
fn a_reload_changes_a_queue_under_those_who_wait_and_tells_them_when_it_goes() {
    let mesh = mesh_with(TWO, ARENA, "min = 5");
    let (alpha, mut zone) = (&mesh["alpha"], mesh["beta"].zone());
    for players in [&["a", "b", "c"][..], &["ann"]] {
        join(&mut zone, players);
    }
    alpha.edit_config("min = 5", "min = 2");
    assert!(alpha.cli(&["reload"]).ok().contains(r#"changed the queue "duel""#));
    assert_has(
        &zone.event("match-failed"),
        json!({"players": ["a", "b", "c"], "reason": "bad-request"}),
    );
    assert_says(&zone.status()["attention"][0], "other settings on beta");
    join(&mut zone, &["bob"]);
    assert_eq!(zone.event("match-found")["players"], json!(["ann", "bob"]));

    join(&mut zone, &["cy"]);
    for node in &mesh.nodes {
        node.edit_config("name = 'duel'", "name = 'brawl'");
        let changes = node.cli(&["reload"]).ok();
        assert!(
            changes.contains("removed the queue") && changes.contains("added the"),
            "{changes}"
        );
    }
    assert_has(&zone.event("match-failed"), json!({"players": ["cy"], "reason": "no-such-queue"}));
}

#[test]
fn check_names_the_fault_of_a_queue_and_its_remedy() {
    let mesh = Mesh::plan(ONE).build();
    let node = &mesh["alpha"];
    let base = fs::read_to_string(node.config()).unwrap() + ARENA;
    fs::write(node.folder().join("empty"), "\r\n").unwrap();
    let cupid = |file| format!("cupid = {{ listen = '127.0.0.1:1601', password_file = '{file}' }}");
    for (text, told) in [
        (queue("a", "min = 3\nmax = 2"), "lower `min`"),
        (queue("a", "max = 257"), "from 1 to 256"),
        (queue("a", "min = '2'"), "without quotes"),
        (queue("a", "wait = 5000"), r#"`wait = "5s"`"#),
        (queue("a", "max = 3\nwait = '1h'"), "a longer `timeout`"),
        (queue("a", "late_join = true"), r#"`late_join = "30s"`"#),
        (queue("a", "wiat = '1s'"), "did you mean `wait`?"),
        (queue("a", "").replace("arena", "areena"), "needs the template areena"),
        (queue("a", "") + &queue("A", ""), "two queues are named"),
        (queue("a", "cupid = { listen = '1601' }"), "0.0.0.0:1601"),
        (queue("a", &cupid("empty")) + &queue("b", &cupid("empty")), "its own port"),
        (queue("a", &cupid("absent")), "write the password"),
        (queue("a", &cupid("empty")), "holds no password"),
    ] {
        fs::write(node.config(), format!("{base}{text}")).unwrap();
        let ran = node.cli(&["check"]);
        assert!(ran.status == Some(78) && ran.stderr.contains(told), "{text}\n{}", ran.stderr);
    }
    fs::write(node.config(), base + &queue("a", &cupid("keys/zone.token"))).unwrap();
    let ran = node.cli(&["check"]);
    assert!(ran.status == Some(0) && ran.stderr.contains(r#"`ready = "udp"`"#), "{}", ran.stderr);
}
