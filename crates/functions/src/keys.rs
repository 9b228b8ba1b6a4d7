//! Dense numbers for the values of key columns.

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::{HashMap, Result};

use crate::canonical_floats;

/// Numbers the different values of some key columns from 0, for grouping and for matching.
#[derive(Debug)]
pub struct KeyNumbers {
    converter: RowConverter,
    numbers: HashMap<Box<[u8]>, usize>,
    key_bytes: usize,
}

impl KeyNumbers {
    /// The memory that a key takes in addition to its own bytes.
    pub const BYTES_EACH: usize = 64;

    /// For keys of these types. Fails for a type that cannot be compared.
    pub fn new(types: impl IntoIterator<Item = DataType>) -> Result<Self> {
        Ok(Self {
            converter: RowConverter::new(types.into_iter().map(SortField::new).collect())?,
            numbers: HashMap::default(),
            key_bytes: 0,
        })
    }

    /// The number of distinct keys so far.
    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.key_bytes + Self::BYTES_EACH * self.count()
    }

    fn encode(&self, keys: &[ArrayRef]) -> Result<Rows> {
        Ok(self.converter.convert_columns(&keys.iter().map(canonical_floats).collect::<Vec<_>>())?)
    }

    /// The number of each row, giving new keys the next ones. NULL is a value, as in `GROUP BY`.
    pub fn add(&mut self, keys: &[ArrayRef]) -> Result<Vec<usize>> {
        let rows = self.encode(keys)?;
        let number = |key: &[u8]| {
            let next = self.numbers.len();
            self.numbers.get(key).copied().unwrap_or_else(|| {
                self.key_bytes += key.len();
                *self.numbers.entry(key.into()).or_insert(next)
            })
        };
        Ok(rows.iter().map(|row| row.data()).map(number).collect())
    }

    /// The number of each row whose key has been added. NULL matches nothing, as in `=`.
    pub fn find(&self, keys: &[ArrayRef]) -> Result<Vec<Option<usize>>> {
        let nulls =
            keys.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.logical_nulls().as_ref()));
        let is_valid = |i: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(i));
        Ok(self
            .encode(keys)?
            .iter()
            .enumerate()
            .map(|(i, row)| if is_valid(i) { self.numbers.get(row.data()).copied() } else { None })
            .collect())
    }

    /// The keys, in the order of their numbers.
    pub fn keys(&self) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        let mut keys = vec![&[][..]; self.count()];
        self.numbers.iter().for_each(|(key, &number)| keys[number] = key);
        Ok(self.converter.convert_rows(keys.into_iter().map(|key| parser.parse(key)))?)
    }
}
