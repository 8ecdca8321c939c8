//! `peers.toml`, the key and the tokens, as `check` and `run` take them.

use std::fs;

use serde_json::json;
use zonemesh::config::{Config, PeersFile, keys};
use zonemesh::model::limits::NODES;
use zonemesh::model::{Timeouts, Token};

use crate::support::{Host, Mesh, ZONE_TOKEN, code_blocks, write_keys};

/// Seven lines. `<own>` and `<other>` stand for keys.
const GOOD: &str = r#"vault = "alpha"
[[peer]]
name = "alpha"
key = "<own>"
[[peer]]
name = "beta"
key = "<other>"
"#;

fn new_key() -> String {
    keys::to_text(keys::generate().unwrap().public_key())
}

fn host_with(text: &str) -> Host {
    let host = Host::empty();
    let own = write_keys(&host.path("keys"));
    let text = text.replace("<other>", &new_key()).replace("<own>", own.trim());
    host.write("peers.toml", text);
    host
}

fn load(host: &Host) -> Config {
    Config::load(&host.path("peers.toml")).unwrap()
}

/// Both commands refuse, in the same one line.
#[track_caller]
fn refused(host: &Host, parts: &[&str]) -> String {
    let said = host.run(&["check"]).ends(78, parts).stderr;
    assert_eq!(said.lines().count(), 1, "{said}");
    host.run(&["run"]).ends(78, &[&said]);
    said
}

#[track_caller]
fn refused_on(line: usize, text: &str, cause: &str, remedy: &str) {
    let place = format!("peers.toml, line {line}: ");
    refused(&host_with(text), &[&place, cause, remedy]);
    refused(&host_with(&windows(text)), &[&place, cause, remedy]);
}

/// `more` starts on line 8, in beta's table.
#[track_caller]
fn refused_after_good(line: usize, more: &str, cause: &str, remedy: &str) {
    refused_on(line, &format!("{GOOD}{more}\n"), cause, remedy);
}

fn windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn check_says_which_node_this_is() {
    assert_eq!(
        host_with(GOOD).run(&["check"]).ok(),
        "peers.toml is good: this node is alpha, with 1 peer, and the vault is alpha\n"
    );
}

#[test]
fn an_unknown_setting_is_named_with_the_nearest_known_one() {
    for (line, more, unknown, remedy) in [
        (8, "adress = 'b:1'", "`adress`", "mean `address`"),
        (8, "Address = 'b:1'", "`Address`", "mean `address`"),
        (9, "[node]\nssh-listen = 'off'", "`ssh-listen`", "mean `ssh_listen`"),
        (9, "[timeouts]\ntiket = '1s'", "`tiket`", "mean `ticket`"),
        (8, "[timeout]", "`timeout`", "write `timeouts`"),
        (8, "[[peers]]", "`peers`", "mean `peer`"),
        (8, "sshd = { usr = 'z' }", "`usr`", "mean `user`"),
        (8, "vault = 'beta'", "`vault`", "above the first table"),
        (8, "keys = 'k'", "`keys`", "goes in [node]"),
        (8, "zzz = 1", "`zzz`", "one of: name, key, address"),
        (8, r#""a\u001b[2J\nb" = 1"#, r"`a\u{1b}[2J\nb`", "remove it"),
    ] {
        refused_after_good(line, more, &format!("unknown setting {unknown}"), remedy);
    }
    refused_on(1, &format!("listen = 'off'\n{GOOD}"), "`listen`", "table; move it: it goes in");
}

#[test]
fn a_bad_value_is_named_with_what_to_write() {
    for (line, more, cause, remedy) in [
        (9, "[node]\nlisten = '0.0.0.0:5005'", "not a loopback", "[::1]:5005"),
        (8, "listen = '[::]:6005'", "not a loopback", "[::1]:6005"),
        (8, "listen = 'localhost:5005'", "not an IP address", "127.0.0.1:5005"),
        (8, "listen = 'off'", "not an IP address", "127.0.0.1:5005"),
        (8, "ssh_listen = 5022", "wrong type, integer", "in quotes"),
        (8, "ssh_listen = '[::]:0'", "port from 1 to 65535", "\"off\""),
        (8, "address = 'beta'", "has no port", "HOST:PORT"),
        (8, "address = '[::1]'", "has no port", "HOST:PORT"),
        (8, "address = '::1:5022'", "host name or an IP", "HOST:PORT"),
        (8, "address = 'ssh://beta:22'", "host name or an IP", "HOST:PORT"),
        (8, "address = '127.0.0.256:22'", "host name or an IP", "HOST:PORT"),
        (8, "address = '0.0.0.0:5022'", "cannot be dialled", "HOST:PORT"),
        (8, "address = 'beta:65536'", "port from 1 to 65535", "HOST:PORT"),
        (8, "state = '~/state'", "not a plain path", "in full"),
        (9, "[timeouts]\nticket = 30", "wrong type, integer", "\"30s\""),
        (9, "[timeouts]\nticket = '30'", "not a duration", "a unit"),
        (9, "[timeouts]\nticket = '-1s'", "not a duration", "a unit"),
        (9, "[timeouts]\nresume = '0s'", "too short", "from 10ms"),
        (9, "[timeouts]\nrecall = '5M'", "TIMEOUT_SECONDS", "to 1day"),
        (8, "[[peer]]\nkey = '<own>'", "`name` is missing", "add `name"),
        (8, "[[peer]]\nname = 'c'", "`key` is missing", "add `key"),
        (10, "[[peer]]\nname = 'c'\nkey = []", "`key` is missing", "add `key"),
        (9, "[[peer]]\nname = 'a b'", "cannot be a name", "letters, digits"),
        (5, "sshd = { user = 'z' }", "`address` is missing", ":22"),
        (9, "address = 'b:22'\nsshd = { user = 'z' }", "`host_key` is missing", "add"),
        (8, "sshd = true", "wrong type, boolean", "user, host_key"),
        (8, "address = beta:5022", "not valid TOML", "quotes"),
        (8, "address = “beta:5022”", "not valid TOML", "straight quotes"),
        (8, "name = 'gamma'", "duplicate key", "its own line `[[peer]]`"),
    ] {
        refused_after_good(line, more, cause, remedy);
    }
    refused_after_good(8, "address =\u{a0}'b:1'", "U+00A0", "plain spaces");
    refused_on(1, "[peer]\nname = 'a'", "wrong type", "two brackets");
}

#[test]
fn a_name_or_key_listed_twice_is_named_with_both_lines() {
    for name in ["alpha", "ALPHA"] {
        let text = GOOD.replace("beta", name);
        refused_on(6, &text, "listed twice, first on line 3", "rename");
    }
    let text = GOOD.replace("<other>", "<own> another comment");
    refused_on(7, &text, "alpha has it on line 4", "a key of its own");
    let text = GOOD.replace("\"<other>\"", "['<other>', '<other>']");
    refused_on(7, &text, "twice in its own list", "remove one");
}

#[test]
fn a_key_that_is_cut_off_anywhere_is_refused() {
    let key = new_key();
    for length in 0..key.len() {
        assert!(keys::parse_node(&key[..length]).is_err(), "{length}");
    }
    let text = GOOD.replace("<other>", &key[..60]);
    refused_on(7, &text, "cut off", "paste the whole");
    let text = GOOD.replace("<other>", &key[12..]);
    refused_on(7, &text, "its type", "from `ssh-ed25519`");
    let text = GOOD.replace("\"<other>\"", "[\n'<other>',\n'ssh-ed25519 AAAA',\n]");
    refused_on(9, &text, "cut off", "paste the whole");
}

#[test]
fn a_secret_in_the_wrong_place_is_not_printed() {
    let host = host_with(GOOD);
    let private = host.read("keys/node");
    let secret = private.lines().nth(3).unwrap();
    host.write("peers.toml", format!("[[peer]]\nname = 'a'\nkey = '''{private}'''"));
    assert!(!refused(&host, &["line 3", "private key"]).contains(secret));
    host.write("peers.toml", &private);
    assert!(!refused(&host, &["not valid TOML"]).contains(secret));
}

#[test]
fn a_vault_that_is_no_peer_is_warned_of() {
    let host = host_with(&GOOD.replacen("alpha", "alhpa", 1));
    host.run(&["check"]).ends(0, &["line 1", "alhpa, is not listed", "one of: alpha, beta"]);
}

#[test]
fn a_host_whose_key_is_not_listed_is_shown_its_key() {
    let host = host_with(GOOD);
    let key = write_keys(&host.path("keys"));
    refused(&host, &["no [[peer]] has", key.trim(), "zonemesh init"]);
}

#[test]
fn one_node_past_the_limit_is_refused() {
    let peer = |n| format!("[[peer]]\nname = 'n{n}'\nkey = '{}'\n", new_key());
    let full = GOOD.to_owned() + &String::from_iter((2..NODES).map(peer));
    let host = host_with(&full);
    assert!(host.run(&["check"]).ok().contains("255 peers"));
    let add = ["peer", "add", "more", "--key", &new_key()];
    host.run(&add).ends(1, &["NODES = 256"]);
    refused_on(3 * NODES + 3, &(full + &peer(NODES)), "NODES = 256", "remove");
}

#[test]
fn a_private_key_may_be_read_by_its_group_but_not_by_others() {
    let host = host_with(GOOD);
    for mode in [0o400, 0o440, 0o600, 0o640] {
        host.set_mode("keys/node", mode);
        host.run(&["check"]).ok();
    }
    for (mode, cause) in [(0o644, "read"), (0o404, "read"), (0o660, "change")] {
        host.set_mode("keys/node", mode);
        let cause = format!("others can {cause}");
        refused(&host, &[&cause, &format!("{mode:04o}"), "chmod 600 keys/node"]);
    }
}

#[test]
fn a_bad_key_or_token_file_is_explained() {
    let private = host_with(GOOD).read("keys/node");
    for (file, text, cause) in [
        ("keys/node", &private[..200], "cut off"),
        ("keys/node", &new_key(), "this is a public key"),
        ("keys/node", "", "not an OpenSSH private key"),
        ("keys/zone.token", "\n# none yet\n", "holds no token"),
        ("keys/zone.token", "good\nTOKEN=\"\"\n", "but no token"),
        ("keys/operator.token", "good\nhunter2 old\n", "line 2"),
    ] {
        let host = host_with(GOOD);
        host.write(file, text);
        assert!(!refused(&host, &[file, cause]).contains("hunter2"));
    }
}

#[test]
fn a_file_that_is_missing_or_not_utf8_is_explained() {
    for file in ["peers.toml", "keys/node", "keys/zone.token"] {
        let host = host_with(GOOD);
        let text = windows(&host.read(file));
        host.write(file, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
        refused(&host, &[file, "save it as UTF-8"]);
        fs::remove_file(host.path(file)).unwrap();
        refused(&host, &[file, "zonemesh init"]);
    }
}

#[test]
fn files_saved_on_windows_and_keys_with_comments_load_the_same() {
    let host = host_with(GOOD);
    let clean = load(&host);
    let own = keys::to_text(clean.key.public_key());
    let pasted = format!(" {}  root@alpha (new) ", own.replace(' ', "\t"));
    host.write("peers.toml", host.read("peers.toml").replace(&own, &pasted));
    for file in ["peers.toml", "keys/node", "keys/zone.token"] {
        host.write(file, windows(&format!("\n{} \n\n", host.read(file))));
    }
    assert_eq!(load(&host), clean);
    host.run(&["check"]).ok();
}

#[test]
fn a_token_file_holds_a_token_a_line_and_a_note_is_none() {
    let host = host_with(GOOD);
    host.write("keys/zone.token", "#old\n one \n\ntwo");
    assert_eq!(load(&host).zone_tokens, ["one", "two"].map(Token::new));
}

#[test]
fn a_token_is_the_same_in_quotation_marks_or_after_a_name() {
    let forms = [
        "T",
        "\"T\"",
        "'T'",
        "“T”",
        "TOKEN=T",
        "ZONE=T",
        "\"TOKEN=T\"",
        "export ZONEMESH_TOKEN = \"T\";",
        "token: T",
        "\"token\": \"T\",",
    ];
    const SECRET: &str = "c2VjcmV0IG9mIGEgem9uZQ==";
    let forms = forms.map(|form| {
        let (before, after) = form.rsplit_once('T').unwrap();
        format!("{before}{SECRET}{after}")
    });
    let host = host_with(GOOD);
    host.write("keys/zone.token", forms.join("\n"));
    let tokens = load(&host).zone_tokens;
    assert_eq!(Vec::from_iter(tokens.iter().map(Token::expose)), [SECRET; 10]);

    // A zone sends whatever its environment holds.
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    fs::write(node.folder().join("keys/zone.token"), &forms[7]).unwrap();
    node.cli(&["reload"]).ok();
    let signing_in = |token: &str| json!({"role": "zone", "token": token});
    for form in &forms {
        node.connect().ok("sign-in", signing_in(form));
    }
    node.connect().err("sign-in", signing_in("TOKEN=\"\""), "bad-credentials");
}

#[test]
fn a_random_token_is_not_cut_at_an_equals_sign() {
    let host = host_with(GOOD);
    let tokens = ["Xk3fh27dKq91mzP=a", "ann:0123456789abcdef", "\"0123456789abcdef"];
    host.write("keys/zone.token", tokens.join("\n"));
    assert_eq!(Vec::from_iter(load(&host).zone_tokens.iter().map(Token::expose)), tokens);
    host.run(&["check"]).ends(0, &["quotation mark at one end only"]);
}

#[test]
fn a_peer_overrides_node_which_overrides_the_defaults() {
    let own = "key = '<own>'\nssh_listen = 'off'\nstate = 'mine'";
    let text = GOOD.replace("key = \"<own>\"", own)
        + "listen = '[::1]:1'\n[node]\nlisten = '127.0.0.1:2'\nssh_listen = '[::]:3'\nstate = 's'";
    let host = host_with(&text);
    let config = load(&host);
    assert_eq!(config.listen.to_string(), "127.0.0.1:2");
    assert_eq!(config.ssh_listen, None);
    assert_eq!(config.http_listen, "127.0.0.1:5080".parse().ok());
    assert_eq!(config.state, host.path("mine"));
}

#[test]
fn check_warns_of_what_is_legal_but_unlikely() {
    host_with(GOOD).run(&["check"]).ends(0, &["no node has an `address`"]);
    let dialled = |more: &str| host_with(&GOOD.replace("\"<own>\"", &format!("'<own>'\n{more}")));
    let check = |host: &Host, warning| host.run(&["check"]).ends(0, &[warning]);
    check(&dialled("address = 'a:22'"), "`ssh_listen` is [::]:5022");
    check(&dialled("address = 'a:22'\nssh_listen = 'off'"), "is off");

    let host = dialled("address = 'a:5022'");
    assert_eq!(check(&host, "").stderr, "");
    host.set_mode("keys/zone.token", 0o644);
    check(&host, "chmod 600 keys/zone.token");
    host.write("keys/operator.token", format!("secret\n{ZONE_TOKEN}"));
    check(&host, "short enough to guess");
    check(&host, "zones can sign in as the operator");
}

#[test]
fn the_example_is_valid_and_shows_the_real_defaults() {
    let example = include_str!("../../peers.toml");
    let host = Host::empty();
    host.write("peers.toml", example);
    host.run(&["init", "--name", "alpha"]).ok();
    host.run(&["check"]).ok();

    let is_prose = |line: &&str| line.starts_with("# ");
    let settings = example.lines().filter(|line| !is_prose(line));
    let text = Vec::from_iter(settings.map(|line| line.trim_start_matches('#'))).join("\n");
    let file = PeersFile::parse(&text).unwrap();
    file.check_vault().unwrap();
    assert_eq!(file.timeouts, Timeouts::default());
    let default = load(&host);
    assert_eq!(file.node.listen(), default.listen);
    assert_eq!(file.node.ssh_listen(), default.ssh_listen);
    assert_eq!(file.node.http_listen(), default.http_listen);
    let sshd = file.peers[1].sshd.as_ref().unwrap();
    assert_eq!(sshd.forward.to_string(), "[::1]:5005");
}

#[test]
fn the_samples_in_the_reference_are_true() {
    let page = include_str!("../../docs/configuration.md");
    let file = PeersFile::parse(&code_blocks(page, "toml").concat()).unwrap();
    file.check_vault().unwrap();
    assert_eq!(file.peers[0].keys.len(), 2);
    let host = host_with("[node]\nssh_lisen = 'off'");
    assert_eq!(refused(&host, &[]), code_blocks(page, "text")[0]);
}
