//! Opening a map and the files that it names, each in either format.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::element::{Budget, Element};
use super::{json, xml};
use crate::cli::typed::Notes;
use crate::model::limits::named;

pub struct Files {
    bytes: Budget,
    elements: Budget,
}

impl Files {
    pub fn new() -> Self {
        let (bytes, elements) = (named::TILED_BYTES, named::TILED_ELEMENTS);
        Self { bytes: Budget::new(bytes), elements: Budget::new(elements) }
    }

    /// Reads a file that should hold a `kind`: a map, a tileset, a template or a project.
    pub fn open(&mut self, path: &Path, kind: &str) -> anyhow::Result<Element> {
        // To open a pipe that a map names would wait for ever.
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "it is not a plain file");
        ensure!(metadata.len() > 0, "it is empty");
        self.bytes.spend(usize::try_from(metadata.len())?)?;
        let mut file = Vec::new();
        File::open(path)?.take(metadata.len()).read_to_end(&mut file)?;

        let is_xml = file.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
        let root = if is_xml {
            xml::parse(&file, &mut self.elements)?
        } else {
            let text = str::from_utf8(&file).ok().filter(|text| !text.contains('\0'));
            let text = text.context("it is not UTF-8 text; save it again from Tiled")?;
            json::parse(without_script(text), kind, &mut self.elements)?
        };
        let found =
            if is_xml || root.get("type").is_empty() { &root.tag } else { root.get("type") };
        ensure!(found == kind, "it holds a {found:?}, and not a Tiled {kind}");
        Ok(root)
    }
}

/// Tiled's JavaScript format is its JSON as the last argument of a call.
fn without_script(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    match text.find("\n{").filter(|_| text.starts_with('(')) {
        Some(start) => text[start..].trim_end().trim_end_matches([';', ')']),
        None => text,
    }
}

/// The file that `reference` means in the file at `path`. All ways to name one file give one path.
pub fn beside(path: &Path, reference: &str) -> PathBuf {
    let named = path.with_file_name(reference.replace('\\', "/"));
    let folder = named.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(named.file_name()).map_or(named.clone(), |(folder, name)| folder.join(name))
}

/// The nearest Tiled project above `map` that lists a folder with the map in it.
pub fn project_of(map: &Path, files: &mut Files, notes: &mut Notes) -> Option<Element> {
    let map = map.canonicalize().ok()?;
    for folder in map.ancestors().skip(1) {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_project = |path: &PathBuf| path.extension().is_some_and(|it| it == "tiled-project");
        let mut paths = Vec::from_iter(paths.filter(is_project));
        paths.sort();
        for path in paths {
            // It may have nothing to do with this map, so it must not stop the import.
            let skip = |why| notes.add(format!("skipped the project {}: {why:#}", path.display()));
            let Ok(project) = files.open(&path, "project").map_err(skip) else { continue };
            let listed = |name: &Element| folder.join(&name.text).canonicalize().ok();
            if project.all("folders").filter_map(listed).any(|listed| map.starts_with(listed)) {
                return Some(project);
            }
        }
    }
    None
}
