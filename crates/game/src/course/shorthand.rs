//! The text of the command `d`: a line at the default speed, as numbers between tildes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Facing, Line, Point, Speed};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Shorthand {
    pub line: Line,
    pub facing: Option<Facing>,
}

impl TryFrom<String> for Shorthand {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<_> = text.splitn(9, '~').map(str::trim).collect();
        let (start, end, facing, time) = match parts[..] {
            [x1, z1, x2, z2, facing, time] => ([x1, "0", z1], [x2, "0", z2], facing, time),
            [x1, y1, x2, y2, facing, time, z1, z2] => ([x1, y1, z1], [x2, y2, z2], facing, time),
            _ => {
                let forms = "x1~z1~x2~z2~facing~startTime or x1~y1~x2~y2~facing~startTime~z1~z2";
                return Err(format!("expected six or eight parts, as {forms}"));
            }
        };
        let line = Line {
            start_point: point(start)?,
            end_point: point(end)?,
            start_time: time.parse()?,
            speed: Speed::default(),
        };
        Ok(Self { line, facing: (!facing.is_empty()).then(|| facing.parse()).transpose()? })
    }
}

fn point([x, y, z]: [&str; 3]) -> Result<Point, String> {
    Ok(Point { x: x.parse()?, y: y.parse()?, z: z.parse()? })
}
