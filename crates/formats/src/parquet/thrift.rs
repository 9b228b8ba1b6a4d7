//! Just enough of Thrift's compact protocol to check the lengths in a footer or a page header, before the `parquet`
//! crate allocates from them.

const MAX_DEPTH: usize = 32;
const STRUCT: u8 = 12;

struct Walk<'a, F> {
    rest: &'a [u8],
    /// The ids of the fields that lead to the present value.
    path: Vec<i16>,
    visit: F,
}

/// Calls `visit` with each integer and each string length in the struct at the start of `bytes`, and with the path
/// of field ids that leads to it. Returns the struct's length, or `None` if it is truncated.
pub(super) fn walk(bytes: &[u8], visit: impl FnMut(&[i16], i64)) -> Option<usize> {
    let mut walk = Walk { rest: bytes, path: Vec::new(), visit };
    walk.value(STRUCT, 0)?;
    Some(bytes.len() - walk.rest.len())
}

/// Takes an unsigned varint (LEB128) off the start of `rest`.
pub(super) fn unsigned(rest: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

impl<F: FnMut(&[i16], i64)> Walk<'_, F> {
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn skip(&mut self, bytes: u64) -> Option<()> {
        self.rest = self.rest.get(usize::try_from(bytes).ok()?..)?;
        Some(())
    }

    fn signed(&mut self) -> Option<i64> {
        unsigned(&mut self.rest).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// Each value takes at least a byte, so a false count ends with the input.
    fn value(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            // A boolean in a list, a byte, a float and a UUID.
            1..=3 => self.skip(1),
            7 => self.skip(8),
            13 => self.skip(16),
            4..=6 => self.signed().map(|number| (self.visit)(&self.path, number)),
            8 => {
                let length = unsigned(&mut self.rest)?;
                self.skip(length).map(|()| (self.visit)(&self.path, length as i64))
            }
            // A list and a set.
            9 | 10 => {
                let head = self.byte()?;
                let count = if head >> 4 == 15 { unsigned(&mut self.rest)? } else { u64::from(head >> 4) };
                (0..count).try_for_each(|_| self.value(head & 15, depth + 1))
            }
            // A map.
            11 => {
                let count = unsigned(&mut self.rest)?;
                let kinds = if count > 0 { self.byte()? } else { 0 };
                (0..count).try_for_each(|_| {
                    self.value(kinds >> 4, depth + 1).and_then(|()| self.value(kinds & 15, depth + 1))
                })
            }
            STRUCT => self.fields(depth),
            _ => None,
        }
    }

    fn fields(&mut self, depth: usize) -> Option<()> {
        let mut id: i16 = 0;
        loop {
            let head = self.byte()?;
            id = match (head >> 4, head & 15) {
                (_, 0) => return Some(()),
                (0, _) => self.signed()?.try_into().ok()?,
                (step, _) => id.checked_add(step.into())?,
            };
            // A boolean's value is its kind.
            if head & 15 > 2 {
                self.path.push(id);
                self.value(head & 15, depth + 1)?;
                self.path.pop();
            }
        }
    }
}
