//! Every relative link in the manual leads to a file and a heading, and the index has every page.

use std::fs;
use std::path::{Path, PathBuf};

fn pages_in_docs() -> Vec<PathBuf> {
    let files = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// A page without its fenced code, in which `#` starts no heading and `](` no link.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn relative_links(prose: &str) -> impl Iterator<Item = &str> {
    let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    targets.filter(|target| !target.contains("://"))
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(prose: &str) -> impl Iterator<Item = String> {
    let headings = prose.lines().filter(|line| line.starts_with('#'));
    headings.map(|line| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    })
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    target.exists() && (anchor.is_empty() || anchors(&prose(&target)).any(|it| it == anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let others = ["README.md", "CHANGELOG.md", "keys/README.md", "examples/island/README.md"];
    let mut broken = Vec::new();
    for page in pages_in_docs().into_iter().chain(others.map(PathBuf::from)) {
        for link in relative_links(&prose(&page)).filter(|link| !resolves(&page, link)) {
            broken.push(format!("{}: {link}", page.display()));
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let page = Path::new("docs/README.md");
    assert!(resolves(page, "#try-it") && resolves(page, "configuration.md#timeouts"));
    for link in ["#nowhere", "nowhere.md", "configuration.md#nowhere"] {
        assert!(!resolves(page, link), "{link}");
    }
}

#[test]
fn the_index_lists_every_page() {
    let index = Path::new("docs/README.md");
    let listed = Vec::from_iter(relative_links(&prose(index)).map(|it| Path::new("docs").join(it)));
    for page in pages_in_docs() {
        assert!(page == index || listed.contains(&page), "the index lacks {}", page.display());
    }
}
