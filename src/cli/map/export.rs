//! `zonemesh map export`: the stored cells, as CSV or as a picture.

use std::collections::BTreeMap;
use std::io::Write;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{csv_file, is_of_kind};
use crate::cli::lines::export_file;
use crate::cli::output::{counted, print, progress_bar};
use crate::cli::{WrongUsage, operator};
use crate::client::Connection;
use crate::game::map::{Area, Cell, Corner, Legend, MapName, SIDE, Spot, SuperCell, color};
use crate::model::limits::named;
use crate::wire::map::{Exported, MapExport, MapInfo};

#[derive(clap::Args)]
pub struct Args {
    /// The map
    name: MapName,
    /// The file to write: a picture if its name ends in .png, or else CSV
    file: PathBuf,
    /// Only this rectangle [default: the least that holds every stored cell]
    #[arg(long, num_args = 4, value_names = ["X", "Y", "WIDTH", "HEIGHT"])]
    #[arg(allow_negative_numbers = true, action = clap::ArgAction::Set)]
    area: Option<Vec<i64>>,
    /// The pixels along the side of a cell, in a picture
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    scale: u8,
}

struct Land {
    legend: Legend,
    super_cells: BTreeMap<Corner, SuperCell>,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let is_picture = is_of_kind(&args.file, &["png"])?;
    let area = args.area.as_deref().map(|numbers| {
        area_of(numbers).ok_or(WrongUsage("--area must be on the map, and at least 1 by 1"))
    });
    let area = area.transpose()?;
    let unwritable = || format!("cannot write {}", args.file.display());
    let mut file = export_file(&args.file)?;
    let land = operator::session(config, async |node, _| fetch(&node, &args.name, area).await)?;

    let cells = || land.cells().filter(|(spot, _)| area.is_none_or(|area| area.contains(*spot)));
    let count = cells().count() as u64;
    if is_picture {
        let area = area.or_else(|| cells().map(|(spot, _)| Area::of(spot)).reduce(Area::with));
        let area = area.context("the map has no stored cell; say what to draw with --area")?;
        land.draw(&mut file, area, args.scale).with_context(unwritable)?;
        file.finish().with_context(unwritable)?;
        return print(format!("drew {area} of {} to {}", args.name, args.file.display()));
    }
    let shown = cells().map(|(spot, cell)| land.legend.show(spot, Some(cell)));
    csv_file::write(&mut file, progress_bar("exporting", count).wrap_iter(shown))
        .with_context(unwritable)?;
    file.finish().with_context(unwritable)?;
    print(format!("exported {} to {}", counted(count, "cell"), args.file.display()))
}

fn area_of(numbers: &[i64]) -> Option<Area> {
    let [x, y, width, height] = numbers.try_into().ok()?;
    let length = |number: i64| NonZeroU64::new(number.try_into().ok()?);
    Area::new(Spot::new(x, y).ok()?, length(width)?, length(height)?).ok()
}

async fn fetch(node: &Connection, map: &MapName, area: Option<Area>) -> anyhow::Result<Land> {
    let (mut super_cells, mut after) = (BTreeMap::new(), None);
    loop {
        let page = node.call("map-export", MapExport { map: map.clone(), after }).await;
        let Exported { super_cells: page, next } = page.map_err(operator::failure)?;
        let wanted = |corner: &Corner| area.is_none_or(|area| area.overlaps(corner.area()));
        let page = page.into_iter().filter(|square| wanted(&square.corner));
        super_cells.extend(page.map(|square| (square.corner, square.cells)));
        after = next;
        if after.is_none() {
            // Read last, so that it has the type of every cell that was read.
            let info = node.call::<MapInfo>("map-info", json!({"map": map})).await;
            return Ok(Land { legend: info.map_err(operator::failure)?.legend()?, super_cells });
        }
    }
}

impl Land {
    /// By `y`, then by `x`.
    fn cells(&self) -> impl Iterator<Item = (Spot, &Cell)> {
        let mut bands = BTreeMap::<i64, Vec<_>>::new();
        for (corner, cells) in &self.super_cells {
            bands.entry(corner.spot().y).or_default().push((*corner, cells));
        }
        bands.into_values().flat_map(|band| {
            (0..SIDE).flat_map(move |row| {
                band.clone().into_iter().flat_map(move |(corner, cells)| cells.row(corner, row))
            })
        })
    }

    /// The lowest `y` is at the top, as in Tiled.
    fn draw(&self, file: impl Write, area: Area, scale: u8) -> anyhow::Result<()> {
        let lengths = [area.high.x - area.low.x, area.high.y - area.low.y];
        let [width, height] = lengths.map(|length| (length + 1) * i64::from(scale));
        let limit = named::PICTURE_PIXELS;
        ensure!(
            width.max(height) <= limit.value as i64,
            "{area} would be {width} by {height} pixels, and a side has at most {limit}; draw a \
             part with --area"
        );
        let mut encoder = png::Encoder::new(file, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut picture = encoder.write_header()?;
        let mut pixels = picture.stream_writer()?;
        for row in area.rows() {
            let stored = |spot: Spot| self.super_cells.get(&spot.corner())?.get(spot);
            let colors = row.map(|spot| color(self.legend.type_of(stored(spot))));
            let wide = colors.flat_map(|color| std::iter::repeat_n(color, scale.into()));
            let line = Vec::from_iter(wide.flatten());
            (0..scale).try_for_each(|_| pixels.write_all(&line))?;
        }
        pixels.finish()?;
        Ok(picture.finish()?)
    }
}
