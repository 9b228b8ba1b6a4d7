//! The stored index of a Parquet file. The input is a choice, a window and changes to a sound index.
//!
//! Where the checksums are made to fit the changes, the rows that it finds need only be the file's. Where they are
//! not, none in the window may be missing.
#![no_main]

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BinaryArray, Int32Array, RecordBatch};
use arrow::datatypes::Int32Type;
use futures::executor::block_on;
use kelir_core::plugin::Range;
use kelir_formats::ReadFiles;
use kelir_fuzz::{context, source_of};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{PackedTree, Xy};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use twox_hash::XxHash64;

const SIDE: i32 = 16;
const HEADER: usize = 72;
const BLOCK: usize = 4096;

struct Files {
    table: PathBuf,
    index: PathBuf,
    /// For several sizes of node.
    sound: Vec<Vec<u8>>,
}

fn point(id: i32) -> Xy {
    Xy::new((id % SIDE).into(), (id / SIDE).into())
}

static FILES: LazyLock<Files> = LazyLock::new(|| {
    let table = kelir_fuzz::folder().join("fuzzed.parquet");
    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(0..SIDE * SIDE));
    let points = Arc::new(BinaryArray::from_iter_values((0..SIDE * SIDE).map(|id| wkb::point(point(id)))));
    let batch = RecordBatch::try_from_iter([("id", ids), ("geom", points)]).unwrap();
    let geo = KeyValue::new("geo".into(), r#"{"columns": {"geom": {}}}"#.to_owned());
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(150))
        .set_key_value_metadata(Some(vec![geo]));
    let mut writer =
        ArrowWriter::try_new(File::create(&table).unwrap(), batch.schema(), Some(properties.build()))
            .unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    let built =
        |node_size| fs::read(block_on(context().write_index(&table, None, node_size)).unwrap()).unwrap();
    Files { sound: [2, 5, 16, 4096].map(built).into(), index: table.with_added_extension("kidx"), table }
});

/// Gives it the length and the checksums that its header calls for.
fn seal(index: &mut Vec<u8>) {
    let words: Vec<u64> = index[..HEADER].as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let sum = XxHash64::oneshot(0, &index[..HEADER - 8]);
    index[HEADER - 8..HEADER].copy_from_slice(&sum.to_le_bytes());
    let Some(Ok(tree)) = (words[4] < 5000).then(|| PackedTree::new(words[4] as usize, words[3] as usize))
    else {
        return;
    };
    index.resize(HEADER + tree.bytes(), 0);
    let seed = words[5] ^ words[6] ^ words[7] ^ words[2] << 48 ^ words[3] << 32;
    let sum = |(block, bytes)| XxHash64::oneshot(seed.wrapping_add(block), bytes).to_le_bytes();
    let sums: Vec<u8> = (0..).zip(index[HEADER..].chunks(BLOCK)).flat_map(sum).collect();
    index.extend(sums);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, left, bottom, width, height, changes @ ..] = bytes else { return };
    let mut index = FILES.sound[usize::from(choice & 3)].clone();
    let is_sealed = choice & 12 != 0;
    for &[low, high, change] in changes.as_chunks().0 {
        // Half of them go to the header.
        let within = if high & 0x80 == 0 { index.len() } else { HEADER };
        index[usize::from(u16::from_le_bytes([low, high])) % within] ^= change;
    }
    match choice >> 4 {
        _ if is_sealed => seal(&mut index),
        cut @ 8.. => index.truncate(index.len() >> (2 * (cut - 8))),
        _ => {}
    }
    kelir_fuzz::replace(&FILES.index, Some(&index));

    let side = |start: &u8, length: &u8| {
        let min = f64::from(*start) / 8.0 - 4.0;
        Range { min, max: min + f64::from(*length) / 8.0 }
    };
    let window = vec![side(left, width), side(bottom, height)];
    let source = source_of(&block_on(context().read(&FILES.table)).expect("no index spoils its file"));
    let Some(found) = source.search(1, std::slice::from_ref(&window)) else {
        assert!(changes.len() >= 3 || (!is_sealed && choice >> 4 > 8), "a sound index is not used");
        return;
    };
    let batches = found.read(&[0]).unwrap().into_iter().flatten().map(Result::unwrap);
    let ids: Vec<i32> =
        batches.flat_map(|batch| batch.column(0).as_primitive::<Int32Type>().values().to_vec()).collect();
    assert!(ids.is_sorted_by(|a, b| a < b) && ids.len() as f64 == found.estimate().rows);
    if !is_sealed || changes.len() < 3 {
        let is_within = |id: &i32| {
            [point(*id).x, point(*id).y]
                .iter()
                .zip(&window)
                .all(|(at, side)| (side.min..=side.max).contains(at))
        };
        assert!((0..SIDE * SIDE).filter(is_within).all(|id| ids.binary_search(&id).is_ok()));
    }
});
