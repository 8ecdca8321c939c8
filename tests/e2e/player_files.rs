//! `players export` and `players import`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Mesh, Node, Ran, frame};

fn import(node: &Node, contents: impl AsRef<[u8]>) -> Ran {
    fs::write(node.folder().join("in.jsonl"), contents).unwrap();
    node.cli(&["players", "import", "in.jsonl"])
}

/// The export, without what the vault sets itself.
fn exported(node: &Node) -> Vec<Value> {
    let essence = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        json!([line["player"], line["name"], line["last"], line["state"]])
    };
    node.cli(&["players", "export"]).ok().lines().map(essence).collect()
}

#[test]
fn states_move_to_another_mesh_byte_for_byte_also_through_a_restore() {
    let states = [
        r#"{ "b":1.50, "a":[1E+2,-0, 123456789012345678901234567890],"a":"\u00e9é\/"}"#,
        "{\r\n\t\"pretty\": true\n}",
        "\"\u{2028}\u{9b}\"",
        "null",
    ];
    let (mut old, new) = (Mesh::start(&["alpha"]), Mesh::start(&["alpha", "beta"]));
    let (old, new) = (&mut old["alpha"], &new["beta"]);
    let mut operator = old.operator();
    for (n, state) in states.iter().enumerate() {
        let d = format!(r#"{{"player":{n},"name":"N\n{n}","state":{state}}}"#);
        operator.write(frame(format!(r#"{{"c":"player-put","d":{d}}}"#)));
        assert_eq!(operator.read_packet().unwrap()["status"], true);
    }
    old.cli(&["backup", "all"]).ok();
    old.kill();
    old.cli(&["restore", "all"]).ok();
    old.start();
    old.cli(&["vault", "adopt", "--yes"]).ok();
    assert!(old.cli(&["players", "export", "out"]).ok().starts_with("exported 4 players to out\n"));
    let lines = fs::read_to_string(old.folder().join("out")).unwrap();
    assert_eq!(lines.lines().count(), 4);
    assert_eq!(import(new, lines).ok(), "imported 4 players\n");

    let mut forest = new.world("Forest");
    for (n, state) in states.iter().enumerate() {
        forest.write(frame(json!({"c": "login", "d": {"player": n}}).to_string()));
        let reply = forest.read_text().unwrap();
        assert!(reply.contains(&format!("\"state\":{state}")), "{reply}");
        assert!(reply.contains(&format!(r#""name":"N\n{n}""#)), "{reply}");
    }
}

#[test]
fn an_export_has_every_page_and_a_backup_gives_the_same_lines() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    let ballast = |n| "x".repeat(if n % 400 == 0 { 700_000 } else { 1 });
    let line = |n| format!("{}\n", json!({"player": format!("{n:04}"), "state": [n, ballast(n)]}));
    assert_eq!(
        import(node, String::from_iter((0..1500).map(line))).ok(),
        "imported 1500 players\n"
    );
    assert!(exported(node).iter().map(|player| player[3][0].as_u64().unwrap()).eq(0..1500));

    node.cli(&["backup", "all"]).ok();
    for only in [&[][..], &["--player", "0007", "--player", "0003"]] {
        let live = node.cli(&[&["players", "export"], only].concat()).ok();
        assert!(live == node.cli(&[&["players", "export", "--from", "all"], only].concat()).ok());
        assert_eq!(live.lines().count(), if only.is_empty() { 1500 } else { 2 });
    }
}

#[test]
fn a_deleted_player_is_not_exported_from_a_later_backup() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    node.rest(&mut node.world("Forest"), "ann", json!(1));
    node.operator().ok("player-delete", json!({"player": "ann"}));
    node.cli(&["backup", "all"]).ok();
    assert_eq!(node.cli(&["players", "export", "--from", "all"]).ok(), "");
}

#[test]
fn a_failed_export_leaves_the_file_as_it_was() {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    import(node, r#"{"player":"ann"}"#).ok();
    node.cli(&["backup", "all"]).ok();
    fs::write(node.folder().join("out"), "earlier").unwrap();
    let export = |node: &Node, more: &[&str]| {
        node.cli(&[&["players", "export", "out", "--player", "ann"], more].concat())
    };
    export(node, &["--player", "zed"]).ends(1, &["\"zed\"", "no-such-player"]);
    export(node, &["--player", "zed", "--from", "all"]).ends(1, &["all has no player", "zed"]);
    export(node, &["--from", "log"]).ends(1, &["not a zonemesh backup"]);
    for (file, what) in [("all", "backup"), ("state/vault.db", "store"), ("keys/node", "key")] {
        node.cli(&["players", "export", file]).ends(1, &[&format!("replace the {what}")]);
        node.cli(&["map", "export", "Land", file]).ends(1, &[&format!("replace the {what}")]);
    }
    node.kill();
    export(node, &[]).ends(1, &["the node is not running"]);
    assert_eq!(fs::read_to_string(node.folder().join("out")).unwrap(), "earlier");
    export(node, &["--from", "all"]).ok();
}

#[test]
fn a_bad_line_is_named_and_nothing_is_imported() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    let with_state = |state: String| format!(r#"{{"player":"bob","state":{state}}}"#);
    for (line, why) in [
        (r#"{"player":"bob","stat":1}"#, "unknown field `stat`"),
        (r#"{"player":"bob","Name":"Bob"}"#, "name it `name`"),
        (r#"{"player":"bob","data":{"gold":3}}"#, "name it `state`"),
        (r#"{"player":"bob","name":"Bob}"#, "does not end on this line"),
        (r#"{"name":"Bob"}"#, "missing field `player`"),
        (r#"{"player":"bob","name":""}"#, "`name`"),
        (r#"{"player":1.5}"#, "`player`"),
        (r#"{"player":"bob","last":{"world":"Cave","x":"3"}}"#, "`last.x`"),
        (r#"{"player":"bob","last":{"world":"Cave","X":3}}"#, "unknown field `X`"),
        (r#"{"player":"bob","state":1,"state_text":"1"}"#, "keep one"),
        (r#"{"player":"bob","state_text":"{"}"#, "`state_text` does not hold JSON"),
        (r#"{"player":"bob","#, "does not end on this line"),
        (r#"{"player":"bob"},"#, "one object a line"),
        (r#"[{"player":"bob"}]"#, "one object a line"),
        ("{\"player\":1}\r{\"player\":2}", "CR alone"),
        ("{\0\"\0", "UTF-8"),
        (r#"{"player":"ann"}"#, "is on line 1 too"),
        (r#"{"player":"bob","name":"ANN"}"#, "is on line 1 too"),
        (&with_state(json!("x".repeat(1 << 20)).to_string()), "`state`"),
        (&with_state("[".repeat(101) + &"]".repeat(101)), "`state`"),
        (&" ".repeat(5 << 20), "too long"),
    ] {
        let file = format!("{{\"player\":\"ann\",\"name\":\"Ann\"}}\n\n{line}\n");
        import(node, file).ends(1, &["nothing was imported", "line 3", why]);
    }
    import(node, "\n").ends(1, &["no players"]);
    assert_eq!(node.cli(&["players", "export"]).ok(), "");
}

#[test]
fn a_field_that_a_player_does_not_have_is_skipped_and_named() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    import(node, r#"{"player":"bob","remarks":"new","stats":{},"state":1}"#)
        .ends(0, &["skipped the field `remarks`", "skipped the field `stats`"]);
    assert!(node.cli(&["players", "export"]).ok().contains(r#""state":1"#));
}

#[test]
fn a_file_from_windows_gives_the_same_players() {
    let mesh = Mesh::start(&["alpha"]);
    let file = "\u{feff}{\"player\":7,\"state\":[1]} \r\n\r\n \t\r\n\
                {\"player\":\"é\",\"name\":\"Zoë\",\"last\":{\"world\":\"Cave\",\"x\":1.5}}";
    import(&mesh["alpha"], file).ok();
    let last = json!({"world": "Cave", "x": 1.5, "y": null, "z": null});
    let expected = [json!(["7", "7", null, [1]]), json!(["é", "Zoë", last, null])];
    assert_eq!(exported(&mesh["alpha"]), expected);
}

#[test]
fn import_skips_and_names_players_who_are_online_and_takes_the_others() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    let mut forest = node.world("Forest");
    node.play(&mut forest, "bob", json!("playing"));
    let file = ["ann", "bob", "cat"].map(|id| format!("{}\n", json!({"player": id, "state": 1})));
    let ran = import(node, file.concat()).ends(1, &["line 2, player \"bob\": they are online"]);
    assert_eq!(ran.stdout, "imported 2 players\n");
    let states = Vec::from_iter(exported(node).iter().map(|player| player[3].clone()));
    assert_eq!(states, [json!(1), json!("playing"), json!(1)]);
    assert!(node.cli(&["players", "export", "out"]).ok().contains("1 of them were online"));
}

#[test]
fn an_item_that_a_later_line_frees_is_imported_and_one_that_another_keeps_is_reported() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    let wand = |number: u64| json!({"item": format!("{number:016}"), "kind": "wand"});
    let line = |player: &str, numbers: &[u64]| {
        let items = Vec::from_iter(numbers.iter().copied().map(wand));
        format!("{}\n", json!({"player": player, "inventory": {"items": items}}))
    };
    import(node, line("ann", &[1]) + &line("bob", &[2]) + &line("cy", &[3])).ok();

    let swapped = import(node, line("ann", &[2, 3]) + &line("bob", &[1])).ends(0, &[]);
    assert_eq!(swapped.stdout, "imported 2 players, without 1 item that others have\n");
    let left_out =
        r#"line 1, player "ann": left out 1 wand 0000000000000003, which player "cy" has"#;
    assert_eq!(swapped.stderr.trim_end(), left_out);
    for (player, number) in [("ann", 2), ("bob", 1), ("cy", 3)] {
        let stored = node.operator().ok("player-get", json!({"player": player}));
        assert_eq!(stored["inventory"]["items"], json!([wand(number)]));
    }
}

#[test]
fn an_import_goes_on_when_nobody_reads_what_it_prints() {
    let mesh = Mesh::start(&["alpha"]);
    let (node, mut forest) = (&mesh["alpha"], mesh["alpha"].world("Forest"));
    forest.login("0");
    let lines = String::from_iter((0..3000).map(|n| format!("{{\"player\":\"{n}\"}}\n")));
    fs::write(node.folder().join("many"), lines).unwrap();
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let mut import = node.command(&["players", "import", "many"]);
    import.current_dir(node.folder()).stderr(closed.try_clone().unwrap()).stdout(closed);
    assert_eq!(import.status().unwrap().code(), Some(1), "the player who is online is skipped");
    node.operator().ok("player-get", json!({"player": "2999"}));
}
