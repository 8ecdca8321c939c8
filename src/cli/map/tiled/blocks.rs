//! The tiles of a layer, in each encoding. They are decoded as they are used, and never past the
//! layer's size, so compressed data costs no more than the size says.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::bufread::{GzDecoder, ZlibDecoder};

use super::element::Element;
use super::tileset::GID_BITS;
use crate::game::map::Spot;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
const DAMAGED: &str = "its tiles are damaged";

type Gids<'a> = Box<dyn Iterator<Item = anyhow::Result<u32>> + 'a>;

/// A rectangle of tiles: a whole layer, or a chunk of an infinite map's.
pub struct Block<'a> {
    corner: [i64; 2],
    size: [u32; 2],
    encoding: &'a str,
    compression: &'a str,
    text: &'a str,
}

impl<'a> Block<'a> {
    pub fn all_of(layer: &'a Element) -> Vec<Self> {
        let corner = |element: &Element| element.pair(["x", "y"]).map(|it| i64::from(it as i32));
        let size = |element: &Element| ["width", "height"].map(|side| element.whole(side));
        let (origin, mut blocks) = (corner(layer), Vec::new());
        for data in layer.all("data") {
            let (encoding, compression) = (data.get("encoding"), data.get("compression"));
            let chunks = data.all("chunk").map(|chunk| (corner(chunk), size(chunk), &chunk.text));
            for (at, size, text) in chunks.chain([([0, 0], size(layer), &data.text)]) {
                let (corner, text) = ([0, 1].map(|i| origin[i] + at[i]), text.trim());
                if !text.is_empty() {
                    blocks.push(Self { corner, size, encoding, compression, text });
                }
            }
        }
        blocks
    }

    pub fn area(&self) -> usize {
        (self.size[0] as usize).saturating_mul(self.size[1] as usize)
    }

    /// Calls `visit` with the place and the global id of each tile.
    pub fn visit(
        &self,
        mut visit: impl FnMut(Spot, u32) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let ([left, top], [width, height]) = (self.corner, self.size.map(i64::from));
        let mut gids = self.gids()?;
        for place in 0..self.area() as i64 {
            let Some(gid) = gids.next() else {
                // Tiled lets a layer end early only where each tile is an element.
                ensure!(self.encoding.is_empty(), "it has fewer tiles than {width} by {height}");
                return Ok(());
            };
            let spot = Spot { x: left + place % width, y: top + place / width };
            match gid? & GID_BITS {
                0 => {}
                gid => visit(spot, gid).with_context(|| format!("the tile at {spot}"))?,
            }
        }
        ensure!(gids.next().transpose()?.is_none(), "it has more tiles than {width} by {height}");
        Ok(())
    }

    fn gids(&self) -> anyhow::Result<Gids<'a>> {
        match self.encoding {
            "" | "csv" => return Ok(Box::new(self.text.split_terminator(',').map(decimal))),
            "base64" => {}
            other => bail!("Tiled has no encoding {other:?}"),
        }
        let digits = Vec::from_iter(self.text.bytes().filter(|it| !it.is_ascii_whitespace()));
        let packed = BASE64.decode(digits).context(DAMAGED)?;
        let (is_gzip, packed) = (packed.starts_with(&[0x1f, 0x8b]), io::Cursor::new(packed));
        let bytes: Box<dyn Read> = match self.compression {
            "" => Box::new(packed),
            // Tiled takes either of these under either name.
            "gzip" | "zlib" if is_gzip => Box::new(GzDecoder::new(packed)),
            "gzip" | "zlib" => Box::new(ZlibDecoder::new(packed)),
            "zstd" => Box::new(zstd::Decoder::with_buffer(packed)?),
            other => bail!("Tiled has no compression {other:?}"),
        };
        let mut bytes = BufReader::new(bytes);
        Ok(Box::new(std::iter::from_fn(move || binary(&mut bytes).context(DAMAGED).transpose())))
    }
}

fn decimal(text: &str) -> anyhow::Result<u32> {
    let text = text.trim();
    let other_form = || match text.trim_matches('"') {
        "" => Some(0),
        text => text.trim_end_matches(".0").parse().ok(),
    };
    let gid = text.parse().ok().or_else(other_form);
    gid.with_context(|| format!("{DAMAGED}: {:?} is not a number", format!("{text:.40}")))
}

fn binary(bytes: &mut impl BufRead) -> io::Result<Option<u32>> {
    if bytes.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut gid = [0; 4];
    bytes.read_exact(&mut gid)?;
    Ok(Some(u32::from_le_bytes(gid)))
}
