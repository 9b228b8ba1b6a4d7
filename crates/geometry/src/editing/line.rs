//! Adding, replacing and removing single vertices of a line. Positions count from 0.

use crate::{Dims, GeometryError, Result, Vertex};

/// `position` as an index, if it is below `count`.
fn index(position: i64, count: usize) -> Result<usize> {
    usize::try_from(position).ok().filter(|index| *index < count).ok_or_else(|| {
        GeometryError::Argument("the position is outside the line, whose vertices count from 0".into())
    })
}

/// Inserts `point` before the vertex at `position`, or at the end for -1.
pub fn add_point(line: &mut Vec<Vertex>, point: Vertex, position: i32) -> Result<()> {
    let index = if position == -1 { line.len() } else { index(position.into(), line.len() + 1)? };
    line.insert(index, point);
    Ok(())
}

/// Replaces the vertex at `position`. A negative position counts back from the end.
pub fn set_point(line: &mut [Vertex], point: Vertex, position: i32) -> Result<()> {
    let start = if position < 0 { line.len() as i64 } else { 0 };
    let index = index(start + i64::from(position), line.len())?;
    line[index] = point;
    Ok(())
}

/// Removes the vertex at `position` from a line of three or more.
pub fn remove_point(line: &mut Vec<Vertex>, position: i32) -> Result<()> {
    let index = index(position.into(), line.len())?;
    if line.len() < 3 {
        return Err(GeometryError::Argument("a line must keep at least two vertices".into()));
    }
    line.remove(index);
    Ok(())
}

/// Makes a closed line start and end at its vertex `start`.
pub fn scroll(line: &mut Vec<Vertex>, dims: Dims, start: Vertex) -> Result<()> {
    if line.first().map(Vertex::xy) != line.last().map(Vertex::xy) {
        return Err(GeometryError::Argument("the line is not closed".into()));
    }
    // PostGIS matches ordinates by position, so the M of a line without Z is compared with the point's Z.
    let wanted = || [start.x, start.y, start.z, start.m].into_iter().take(dims.count());
    let Some(first) = line.iter().position(|vertex| vertex.ordinates(dims).eq(wanted())) else {
        return Err(GeometryError::Argument("the point is not a vertex of the line".into()));
    };
    *line = [&line[first..], &line[1..first + 1]].concat();
    Ok(())
}
