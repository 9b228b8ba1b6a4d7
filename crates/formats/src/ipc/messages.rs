//! The messages of an Arrow file or stream. The `arrow` crate's readers allocate from untrusted lengths, so each
//! message is checked here before that crate decodes it.

use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::fb_to_schema;
use arrow::ipc::reader::{FileDecoder, read_footer_length};
use arrow::ipc::{Block, CompressionType, MessageHeader, MetadataVersion, root_as_footer, root_as_message};
use kelir_core::{Error, Result};

use crate::input::{BufferedInput, Input};
use crate::read::guard::catch_decoder_panic;

const CONTINUATION: [u8; 4] = [0xff; 4];
const TAIL_BYTES: u64 = 10;
/// A column of NULLs or of runs takes almost no bytes, so any batch may claim this many values.
const TRUSTED_VALUES: u64 = 1 << 24;

fn damaged(input: &Input, cause: impl std::fmt::Display) -> Error {
    input.error(format!("it is not Arrow IPC, or is cut short or damaged: {}", cause.to_string().trim()))
}

/// What comes before or after the batches.
#[derive(Debug)]
pub(super) struct Layout {
    pub schema: SchemaRef,
    version: MetadataVersion,
    /// The offset of each dictionary. A stream lists none.
    dictionaries: Vec<u64>,
    /// The offset of each batch, or for a stream only that of the first message after the schema.
    pub batches: Vec<u64>,
    pub is_stream: bool,
}

struct Message {
    block: Block,
    bytes: Buffer,
    kind: MessageHeader,
}

impl Layout {
    pub fn of(input: &Input) -> Result<Self> {
        let mut window = BufferedInput::new(input.ready_for(&[])?, BufferedInput::SHORT);
        let schema = |stored: Option<arrow::ipc::Schema<'_>>| {
            let stored = stored.ok_or_else(|| damaged(input, "it has no schema"))?;
            if !stored.endianness().equals_to_target_endianness() {
                return Err(input.error("its byte order is not this machine's"));
            }
            catch_decoder_panic(|| Ok::<_, Error>(Arc::new(fb_to_schema(stored))))
                .map_err(|cause| damaged(input, cause))
        };
        if !input.read(0..6)?.starts_with(b"ARROW1") {
            let first = Message::at(0, input, &mut window)?.ok_or_else(|| damaged(input, "it is empty"))?;
            let start = if first.bytes.starts_with(&CONTINUATION) { 8 } else { 4 };
            let head = root_as_message(&first.bytes[start..]).map_err(|error| damaged(input, error))?;
            return Ok(Self {
                schema: schema(head.header_as_schema())?,
                version: head.version(),
                dictionaries: Vec::new(),
                batches: vec![first.bytes.len() as u64],
                is_stream: true,
            });
        }
        let end = input.len().saturating_sub(TAIL_BYTES);
        let length = read_footer_length(window.array(end)?).map_err(|error| damaged(input, error))? as u64;
        let start =
            end.checked_sub(length).ok_or_else(|| damaged(input, "its footer is longer than itself"))?;
        let bytes = window.get(start, length)?;
        let footer = root_as_footer(&bytes).map_err(|error| damaged(input, error))?;
        let batches = footer.recordBatches().ok_or_else(|| damaged(input, "its footer lists no batches"))?;
        let start = |block: &Block| block.offset() as u64;
        Ok(Self {
            schema: schema(footer.schema())?,
            version: footer.version(),
            dictionaries: footer.dictionaries().into_iter().flatten().map(start).collect(),
            batches: batches.iter().map(start).collect(),
            is_stream: false,
        })
    }
}

impl Message {
    /// `None` at the end of a stream.
    fn at(start: u64, input: &Input, window: &mut BufferedInput) -> Result<Option<Self>> {
        if start == input.len() {
            return Ok(None);
        }
        let prefix = if window.array(start)? == CONTINUATION { 8 } else { 4 };
        let head_bytes = u64::from(u32::from_le_bytes(window.array(start + prefix - 4)?));
        if head_bytes == 0 {
            return Ok(None);
        }
        let head = window.get(start + prefix, head_bytes)?;
        let head = root_as_message(&head).map_err(|error| damaged(input, error))?;
        let body_start = prefix + head_bytes;
        let body_bytes = head.bodyLength() as u64;
        if body_bytes > input.len() - start - body_start || body_start > i32::MAX as u64 {
            return Err(damaged(input, format_args!("the batch at byte {start} is longer than the file")));
        }
        // A buffer of Arrow's own is aligned for any type.
        let mut bytes = MutableBuffer::from_len_zeroed((body_start + body_bytes) as usize);
        window
            .seek(SeekFrom::Start(start))
            .and_then(|_| window.read_exact(&mut bytes))
            .map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| damaged(input, error)))?;
        let batch = head.header_as_record_batch().or_else(|| head.header_as_dictionary_batch()?.data());
        if batch.is_some_and(|batch| check_counts(&batch, &bytes[body_start as usize..]).is_none()) {
            return Err(damaged(
                input,
                format_args!("the batch at byte {start} counts more than it can hold"),
            ));
        }
        let block = Block::new(start as i64, body_start as i32, body_bytes as i64);
        Ok(Some(Self { block, bytes: bytes.into(), kind: head.header_type() }))
    }
}

/// The decompressed size that a buffer claims, if its codec can expand that far.
fn plain_bytes(buffer: &[u8], codec: CompressionType) -> Option<u64> {
    let (stated, packed) = buffer.split_first_chunk()?;
    let max = match codec {
        CompressionType::ZSTD => match zstd::zstd_safe::get_frame_content_size(packed) {
            Ok(Some(size)) => size.min(packed.len() as u64 * (1 << 15)),
            _ => packed.len() as u64 * (1 << 15),
        },
        _ => packed.len() as u64 * 255,
    };
    match i64::from_le_bytes(*stated) {
        // The buffer is stored uncompressed.
        -1 => Some(packed.len() as u64),
        stated => Some(stated as u64).filter(|stated| *stated <= max),
    }
}

fn check_counts(batch: &arrow::ipc::RecordBatch<'_>, body: &[u8]) -> Option<()> {
    let mut bytes: u64 = 0;
    for buffer in batch.buffers()?.iter().filter(|buffer| buffer.length() != 0) {
        let stored = body.get(usize::try_from(buffer.offset()).ok()?..)?;
        let stored = stored.get(..usize::try_from(buffer.length()).ok()?)?;
        bytes = bytes.saturating_add(match batch.compression() {
            Some(compression) => plain_bytes(stored, compression.codec())?,
            None => stored.len() as u64,
        });
    }
    let lengths = || batch.nodes().into_iter().flatten().map(|node| node.length());
    let max = bytes.saturating_mul(8).clamp(TRUSTED_VALUES, i64::MAX as u64);
    let fits = lengths().chain([batch.length()]).all(|length| length as u64 <= max);
    (fits && lengths().next().is_none_or(|first| first == batch.length())).then_some(())
}

/// Reads batches one after another.
pub(super) struct Batches {
    input: Input,
    window: BufferedInput,
    decoder: FileDecoder,
    /// The offsets of the unread messages, in reverse order.
    starts: Vec<u64>,
    is_stream: bool,
}

impl Batches {
    /// Reads `count` batches from the `first` on, or all batches of a stream.
    pub fn new(
        input: &Input,
        layout: &Layout,
        (first, count): (usize, usize),
        columns: Option<Vec<usize>>,
    ) -> Result<Self> {
        let mut decoder = FileDecoder::new(layout.schema.clone(), layout.version);
        if let Some(columns) = columns {
            decoder = decoder.with_projection(columns);
        }
        let starts = layout.dictionaries.iter().chain(layout.batches.iter().skip(first).take(count));
        Ok(Self {
            input: input.clone(),
            window: BufferedInput::new(input.ready_for(&[])?, BufferedInput::SHORT << 4),
            decoder,
            starts: starts.rev().copied().collect(),
            is_stream: layout.is_stream,
        })
    }

    pub fn read(&mut self) -> Result<Option<RecordBatch>> {
        while let Some(start) = self.starts.pop() {
            let Message { block, bytes, kind } = match Message::at(start, &self.input, &mut self.window)? {
                Some(message) => message,
                None if self.is_stream => break,
                None => return Err(damaged(&self.input, format_args!("there is no batch at byte {start}"))),
            };
            self.starts.extend(self.is_stream.then_some(start + bytes.len() as u64));
            let decoded = catch_decoder_panic(|| match kind {
                MessageHeader::DictionaryBatch => self.decoder.read_dictionary(&block, &bytes).map(|()| None),
                _ => self.decoder.read_record_batch(&block, &bytes),
            });
            match decoded.map_err(|cause| damaged(&self.input, cause))? {
                None if kind == MessageHeader::DictionaryBatch => {}
                None => return Err(damaged(&self.input, format_args!("there is no batch at byte {start}"))),
                batch => return Ok(batch),
            }
        }
        Ok(None)
    }
}
