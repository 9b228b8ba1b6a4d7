//! The drawing commands in which a tile stores geometry.

use super::refuse;
use crate::{Body, Kind, Result, Vertex};

const MOVE_TO: u32 = 1;
const LINE_TO: u32 = 2;
const CLOSE_PATH: u32 = 7;

/// Commands and their parameters, which are moves of a pen.
#[derive(Default)]
pub(super) struct Commands {
    pub integers: Vec<u32>,
    pen: [i32; 2],
}

impl Commands {
    /// Coordinates are truncated to integers. Empty parts are left out.
    pub fn of(body: &Body) -> Result<Self> {
        let mut commands = Self::default();
        let paths = body.paths();
        match body.kind() {
            Kind::Point | Kind::MultiPoint => commands.draw(MOVE_TO, &paths.concat()),
            Kind::LineString | Kind::MultiLineString => {
                for line in paths {
                    commands.draw_path(line);
                }
            }
            Kind::Polygon | Kind::MultiPolygon => {
                for (_, open) in paths.into_iter().filter_map(<[Vertex]>::split_last) {
                    commands.draw_path(open);
                    commands.integers.push(CLOSE_PATH | (1 << 3));
                }
            }
            Kind::GeometryCollection => {
                return refuse("a tile cannot hold a GeometryCollection: convert it with ST_AsMVTGeom");
            }
        }
        Ok(commands)
    }

    fn draw_path(&mut self, path: &[Vertex]) {
        let (first, others) = path.split_at(path.len().min(1));
        self.draw(MOVE_TO, first);
        self.draw(LINE_TO, others);
    }

    fn draw(&mut self, command: u32, vertices: &[Vertex]) {
        if vertices.is_empty() {
            return;
        }
        self.integers.push(command | ((vertices.len() as u32) << 3));
        for vertex in vertices {
            let target = [vertex.x as i32, vertex.y as i32];
            for (to, from) in target.into_iter().zip(self.pen) {
                let step = to.wrapping_sub(from);
                self.integers.push(((step << 1) ^ (step >> 31)) as u32);
            }
            self.pen = target;
        }
    }
}
