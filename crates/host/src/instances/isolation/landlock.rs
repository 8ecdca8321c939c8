//! Isolation by Landlock, which needs no privilege, and grants rights on whole trees.
//!
//! A process under any Landlock rules can neither trace one outside them nor open its files in
//! `/proc`. From Linux 6.12 it cannot signal one either.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{CWD, FileType, fstat};

use super::handle;
use super::rules::Rules;

/// The newest that has been tried. An older kernel enforces as much of it as it knows.
const VERSION: ABI = ABI::V9;

fn knows(right: AccessFs) -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(right).and_then(Ruleset::create).is_ok()
}

pub(super) fn is_available() -> bool {
    knows(AccessFs::ReadFile)
}

/// The first version lets no file be moved to another folder, so it is used only as a last resort.
pub(super) fn can_shield() -> bool {
    knows(AccessFs::Refer)
}

/// For a process whose mounts already keep it from the files.
pub(super) fn shield_other_processes() -> anyhow::Result<()> {
    if !can_shield() {
        return Ok(());
    }
    let mut ruleset = new_ruleset()?;
    grant(&mut ruleset, Path::new("/"), AccessFs::from_all(VERSION))?;
    restrict(ruleset)
}

pub(super) fn enforce(rules: &Rules) -> anyhow::Result<()> {
    let mut ruleset = new_ruleset()?;
    // A right on a folder holds for all beneath it, so to list `/` is to list the keys' names too.
    grant(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    for tree in rules.readable() {
        grant(&mut ruleset, &tree, AccessFs::from_read(VERSION) | AccessFs::ResolveUnix)?;
    }
    for tree in rules.writable().iter().map(AsRef::as_ref).chain(Rules::devices()) {
        grant(&mut ruleset, tree, AccessFs::from_all(VERSION))?;
    }
    // A server may open its terminal again, as /dev/stdout.
    (&mut ruleset)
        .add_rule(PathBeneath::new(io::stdout().as_fd(), AccessFs::from_file(VERSION)))?;
    restrict(ruleset)
}

fn new_ruleset() -> anyhow::Result<RulesetCreated> {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(VERSION))?;
    Ok(ruleset.scope(Scope::from_all(VERSION))?.create()?)
}

/// What has gone meanwhile, or is out of this user's reach, needs no rule.
fn grant(
    ruleset: &mut RulesetCreated,
    path: &Path,
    mut rights: BitFlags<AccessFs>,
) -> anyhow::Result<()> {
    let Ok(tree) = handle(CWD, path) else { return Ok(()) };
    if !fstat(&tree).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_dir()) {
        rights &= AccessFs::from_file(VERSION);
    }
    ruleset.add_rule(PathBeneath::new(tree, rights))?;
    Ok(())
}

fn restrict(ruleset: RulesetCreated) -> anyhow::Result<()> {
    let status = ruleset.restrict_self()?;
    anyhow::ensure!(status.ruleset != RulesetStatus::NotEnforced, "Landlock enforces nothing");
    Ok(())
}
