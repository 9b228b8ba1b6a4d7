//! The memory that a context's queries may hold, and the disk that takes what does not fit.

mod budget;
mod scratch;
mod size;
mod stored;

pub use self::budget::{Memory, Reservation};
pub use self::scratch::ScratchFile;
pub use self::size::compacted;
pub use self::stored::{Chunk, Spill, Stored};
