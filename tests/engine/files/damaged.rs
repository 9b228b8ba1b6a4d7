//! Damage that once led to a panic, a huge allocation or wrong rows. `scripts/fuzz` looks for more.

use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use kelir::arrow::ipc::writer::StreamWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Encoding;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::support::{assert_fails, read, read_with, zipped};

const ALL: &str = "SELECT * FROM t";
const COUNT: &str = "SELECT count(*) FROM t";

/// Columns of 37 rows, a number that is easy to find among the bytes.
fn batch(names: &[&str]) -> RecordBatch {
    let values: ArrayRef = Arc::new(Int64Array::from_iter_values(1000..1037));
    RecordBatch::try_from_iter(names.iter().map(|name| (name, values.clone()))).unwrap()
}

fn parquet(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn arrow(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// The file with `new` in place of `old`, for each place where that is.
fn each_replaced(file: &[u8], old: &[u8], new: &[u8]) -> Vec<Vec<u8>> {
    let places = (0..file.len()).filter(|&at| file[at..].starts_with(old));
    let all: Vec<_> = places.map(|at| [&file[..at], new, &file[at + old.len()..]].concat()).collect();
    assert!(!all.is_empty());
    all
}

#[tokio::test]
async fn one_wrong_count_of_rows_gives_no_wrong_answer() {
    // In Thrift, a field of 64 bits that follows another, and twice its value.
    let parquet = each_replaced(&parquet(&batch(&["a"])), &[0x16, 74], &[0x16, 126]);
    let arrow = each_replaced(&arrow(&batch(&["a"])), &37_i64.to_le_bytes(), &63_i64.to_le_bytes());
    for (name, files) in [("t.parquet", parquet), ("t.arrows", arrow)] {
        for file in files {
            match read(name, file, COUNT).await {
                Ok(count) => assert_eq!(count, ["37"]),
                failed => assert_fails(failed, &[name, "damaged"]),
            }
        }
    }
}

#[tokio::test]
async fn a_page_of_parquet_cannot_count_more_than_it_holds() {
    let file = parquet(&batch(&["a"]));
    let most = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    // The size of the dictionary's page, and the number of its values.
    for (before, count) in [(&b"PAR1\x15\x04\x15"[..], &[0xd0, 0x04][..]), (b"\x4c\x15", &[74])] {
        // Some of its values make room, so that the footer stays where it is.
        let mut damaged =
            each_replaced(&file, &[before, count].concat(), &[before, &most].concat()).remove(0);
        damaged.drain(100..100 + most.len() - count.len());
        assert_fails(
            read("t.parquet", damaged, ALL).await,
            &["t.parquet, row group 1", "more than it can hold"],
        );
    }
}

#[tokio::test]
async fn text_in_a_delta_encoding_cannot_count_more_than_its_page() {
    let names: ArrayRef =
        Arc::new(StringArray::from_iter((0..301).map(|i| (i > 0).then(|| format!("n{}", i * i)))));
    let batch = RecordBatch::try_from_iter([("name", names)]).unwrap();
    for encoding in [Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY] {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            let properties = WriterProperties::builder().set_dictionary_enabled(false);
            let properties = properties.set_encoding(encoding).set_writer_version(version).build();
            let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
            writer.write(&batch).unwrap();
            let file = writer.into_inner().unwrap();
            assert_eq!(read("t.parquet", &file, ALL).await.unwrap()[300], "n90000");
            // Blocks of 128 values in four runs, and 300 values.
            for damaged in each_replaced(&file, &[0x80, 1, 4, 0xac, 2], &[0x80, 1, 4, 0xff, 0xff]) {
                assert_fails(read("t.parquet", damaged, ALL).await, &["t.parquet", "more than it can hold"]);
            }
        }
    }
}

#[tokio::test]
async fn a_panic_of_the_arrow_library_is_an_error_of_the_file() {
    // The bits of an integer.
    let files = each_replaced(&arrow(&batch(&["a"])), &64_i32.to_le_bytes(), &96_i32.to_le_bytes());
    let mut errors = String::new();
    for file in files {
        errors.extend(read("t.arrows", file, ALL).await.err().map(|error| error.to_string()));
    }
    assert!(
        errors.contains("t.arrows: ") && errors.contains("96") && !errors.contains("panicked"),
        "{errors}"
    );
}

#[tokio::test]
async fn two_columns_cannot_have_one_name() {
    let batch = batch(&["a", "a"]);
    for (name, file) in [("t.parquet", parquet(&batch)), ("t.arrows", arrow(&batch))] {
        assert_fails(read(name, file, ALL).await, &[name, "two columns called a"]);
    }
}

#[tokio::test]
async fn a_damaged_member_of_an_archive_is_not_taken_for_the_next() {
    let archive = zipped(&[("notes.md", b"b\n2\n"), ("more.md", b"c\n3\n"), ("t.csv", b"a\n1\n")]);
    let damaged = each_replaced(&archive, b"PK\x03\x04", b"PK\0\0");
    assert_eq!(read("t.zip", &damaged[1], ALL).await.unwrap(), ["1"]);
    assert_fails(read("t.zip", &damaged[2], ALL).await, &["t.zip", "t.csv"]);
}

#[tokio::test]
async fn rows_may_be_far_shorter_than_their_header() {
    let contents = format!("a,b{}\n{}", ",".repeat(1000), "1,2\n".repeat(5000));
    let options = "separator=, header=1";
    let (rows, _) = read_with("t.csv", contents, options, "SELECT count(*), sum(b) FROM t").await.unwrap();
    assert_eq!(rows, ["5000|10000"]);
}
