//! Reading the tree of a stored index, in blocks that are verified against their checksums.
//!
//! Another program may overwrite or truncate the file at any time. That shows as a short read or a wrong
//! checksum, so a search never sees bytes of another index.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;

use bytes::Bytes;

use super::header::{BLOCK, HEADER, Header};
use crate::input::read_at;

/// The blocks that one search has read.
pub(super) struct Blocks<'a> {
    file: &'a File,
    header: &'a Header,
    cache: RefCell<HashMap<usize, Bytes>>,
}

impl<'a> Blocks<'a> {
    pub fn new(file: &'a File, header: &'a Header) -> Self {
        Self { file, header, cache: RefCell::default() }
    }

    /// A range of the tree's bytes, or why the index cannot be used.
    pub fn read(&self, range: Range<usize>) -> Result<Bytes, String> {
        let first = range.start / BLOCK;
        let blocks = (first..range.end.div_ceil(BLOCK)).map(|number| self.block(number));
        let joined = match &blocks.collect::<Result<Vec<_>, _>>()?[..] {
            [only] => only.clone(),
            several => Bytes::from(several.concat()),
        };
        Ok(joined.slice(range.start - first * BLOCK..range.end - first * BLOCK))
    }

    fn block(&self, number: usize) -> Result<Bytes, String> {
        if let Some(block) = self.cache.borrow().get(&number) {
            return Ok(block.clone());
        }
        let tree_bytes = self.header.tree.bytes();
        let mut block = vec![0; BLOCK.min(tree_bytes - number * BLOCK)];
        let mut checksum = [0; 8];
        read_at(self.file, &mut block, (HEADER + number * BLOCK) as u64).map_err(unreadable)?;
        read_at(self.file, &mut checksum, (HEADER + tree_bytes + 8 * number) as u64).map_err(unreadable)?;
        if checksum != self.header.sum_of(number, &block) {
            return Err("it is damaged".to_owned());
        }
        let block = Bytes::from(block);
        self.cache.borrow_mut().insert(number, block.clone());
        Ok(block)
    }
}

/// Why a read failed. Only bytes that the file had when it was opened are read, so an early end is a change.
pub(super) fn unreadable(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::UnexpectedEof => "it has changed".to_owned(),
        _ => format!("it cannot be read: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use kelir_geometry::Bounds;

    use super::*;
    use crate::index::header::Fingerprint;
    use crate::index::write::save;
    use crate::input::Input;

    #[test]
    fn a_search_stops_with_a_cause_when_the_file_is_truncated_under_it() {
        let folder = tempfile::tempdir().unwrap();
        let table = folder.path().join("t.parquet");
        std::fs::write(&table, "").unwrap();
        let source = Fingerprint::of(&table, &Input::in_memory("t", Bytes::new())).unwrap();
        let boxes: Vec<_> = (0..5000).map(|i| Bounds::new(i.into(), 0.0, i.into(), 1.0)).collect();
        let path = save(&table, source, 0, &boxes, 16).unwrap();
        let file = File::options().read(true).write(true).open(path).unwrap();
        let header = Header::read(&file).unwrap();

        let count_rows = |on_row: &dyn Fn()| {
            let blocks = Blocks::new(&file, &header);
            let cause = RefCell::new(None);
            let read = |range| blocks.read(range).map_err(|error| cause.replace(Some(error))).ok();
            let mut rows = 0;
            let outcome = header.tree.search(&read, &Bounds::new(-1.0, -1.0, 6000.0, 2.0), &mut |_| {
                on_row();
                rows += 1;
                true
            });
            outcome.map(|()| rows).ok_or(cause.take())
        };
        assert_eq!(count_rows(&|| {}), Ok(5000));
        assert_eq!(count_rows(&|| file.set_len(10).unwrap()), Err(Some("it has changed".to_owned())));
    }
}
