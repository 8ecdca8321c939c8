//! The steps on this host: its files, its ports, its disk and the database.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path};

use rustix::fs::{StatVfsMountFlags, statvfs};
use serde_json::json;

use super::Finding;
use crate::cli::operator;
use crate::config::{Access, Config, keys, tokens};
use crate::host::listener::Listener;
use crate::host::{database, presence};
use crate::mesh::LEAST_FREE_BYTES;
use crate::wire::status::Status;

/// Also returns the running node's view of the mesh, if it gives one.
pub(super) async fn examine(config: &Config) -> (Vec<Finding>, Option<Status>) {
    let mut findings = vec![Finding::good("files", config.path.display().to_string())];
    let exposures = exposures(config);
    let warnings = config.warnings().unwrap_or_else(|error| vec![error]);
    let warnings = warnings.iter().map(ToString::to_string);
    let advice = warnings.filter(|warning| !exposures.contains(warning));
    findings.extend(advice.map(|warning| Finding::note("files", warning)));
    let faults = [exposures, ownership(config)].concat();
    findings.extend(all("permissions", faults, "secrets are private"));

    let mut status = None;
    if presence::may_be_running(&config.keys) {
        match ask_node(&config.path).await {
            Ok(answer) => {
                findings
                    .push(Finding::good("ports", format!("the node answers on {}", config.listen)));
                findings.extend(answer.attention.iter().map(|text| Finding::note("node", text)));
                status = Some(answer);
            }
            Err(error) => findings.push(Finding::fault("ports", format!("{error:#}"))),
        }
    } else {
        findings.extend(free_ports(config));
    }
    findings.push(disk(&config.state));
    (findings, status)
}

/// It waits for the database by itself, so it runs outside the other steps' runtime.
pub(super) fn database(config: &Config) -> Vec<Finding> {
    let examine = |it| all("database", database::examine(it), &format!("{it} keeps its commits"));
    config.database.iter().flat_map(examine).collect()
}

fn all(step: &'static str, faults: Vec<String>, if_none: &str) -> Vec<Finding> {
    if faults.is_empty() {
        return vec![Finding::good(step, if_none)];
    }
    faults.into_iter().map(|fault| Finding::fault(step, fault)).collect()
}

fn exposures(config: &Config) -> Vec<String> {
    let secrets = [tokens::ZONE_FILE, tokens::OPERATOR_FILE].map(|name| config.keys.join(name));
    let exposed = secrets.iter().filter_map(|path| match keys::exposure(path) {
        Ok(problem) => problem.map(|problem| problem.at(path).to_string()),
        Err(error) => Some(error.to_string()),
    });
    let is_open = |path: &&Path| fs::metadata(path).is_ok_and(|file| file.mode() & 0o002 != 0);
    let open = [&*config.path, &config.keys, &config.state].into_iter().filter(is_open);
    let open =
        open.map(|path| format!("anyone can change {0}; run `chmod o-w {0}`", path.display()));
    exposed.chain(open).collect()
}

/// What root has left where the node's user, who owns the state folder, cannot get at it.
fn ownership(config: &Config) -> Vec<String> {
    let user = fs::metadata(&config.state).map(|folder| folder.uid());
    let Ok(user @ 1..) = user else {
        return Vec::new();
    };
    let is_barred = |path: &Path, shared: u32| {
        let bars = |file: Metadata| file.uid() != user && file.mode() & shared == 0;
        fs::metadata(path).is_ok_and(bars)
    };
    let secrets = [keys::NODE_FILE, tokens::ZONE_FILE, tokens::OPERATOR_FILE];
    let read = secrets.map(|name| config.keys.join(name)).into_iter().chain([config.path.clone()]);
    let written = fs::read_dir(&config.state).into_iter().flatten().flatten();
    let written = written.map(|entry| entry.path()).filter(|path| is_barred(path, 0o022));
    let barred = read.filter(|path| is_barred(path, 0o044)).chain(written);
    let fault = |path: std::path::PathBuf| {
        format!("the node's user cannot use {0}; run `chown {user} {0}`", path.display())
    };
    barred.map(fault).collect()
}

async fn ask_node(path: &Path) -> anyhow::Result<Status> {
    let (connection, _inbox) = operator::sign_in(&Access::load(path)?).await?;
    Ok(operator::exchange(&connection, "mesh-status", json!({})).await?.into_result()?.parse()?)
}

fn free_ports(config: &Config) -> Vec<Finding> {
    let taken = |setting, address| Some(Listener::bind(setting, address?).err()?.to_string());
    let needed = [taken("listen", Some(config.listen)), taken("ssh_listen", config.ssh_listen)];
    let faults = needed.into_iter().flatten().collect();
    let mut findings = all("ports", faults, "the node is not running, and its ports are free");
    // The mesh does without this one.
    findings
        .extend(taken("http_listen", config.http_listen).map(|why| Finding::note("ports", why)));
    findings
}

fn disk(state: &Path) -> Finding {
    let fault = |cause: String| {
        let remedy = "put that right, or set `state` to a folder on another disk";
        Finding::fault("disk", format!("{}: {cause}; {remedy}", state.display()))
    };
    // The node makes the folder at its first start.
    let whole = path::absolute(state).unwrap_or_else(|_| state.into());
    let nearest = whole.ancestors().find(|folder| folder.exists()).unwrap_or(state);
    let disk = match statvfs(nearest) {
        Ok(_) if !nearest.is_dir() => return fault(format!("{} is no folder", nearest.display())),
        Ok(disk) => disk,
        Err(error) => return fault(error.to_string()),
    };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if disk.f_flag.contains(StatVfsMountFlags::RDONLY) {
        fault("its file system is read-only".into())
    } else if free < LEAST_FREE_BYTES {
        fault(format!("only {} MiB are free, and a node stops when a write fails", free >> 20))
    } else {
        Finding::good("disk", format!("{} MiB are free for {}", free >> 20, state.display()))
    }
}
