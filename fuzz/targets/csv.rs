//! CSV with all its guesses. The last byte chooses the read options.
#![no_main]

use kelir_formats::{BadGeometry, DateOrder, DecimalMark, Format, ReadOptions};
use kelir_fuzz::open;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, text)) = bytes.split_last() else { return };
    let plain = ReadOptions::default().with_format(Format::Csv);
    let options = match choice {
        0 => plain.with_format(Format::Wkt),
        1 => plain.with_bad_geometry(BadGeometry::Skip),
        2 => plain.with_bad_geometry(BadGeometry::Null),
        3 => plain.with_header(None).with_separator(' '),
        4 => plain.with_header(Some(2)).with_skip(1).with_footer(1),
        5 => plain.with_decimal(DecimalMark::Comma).with_date_order(DateOrder::MonthFirst),
        6 => plain.with_encoding("shift_jis"),
        _ => plain,
    };
    let table = open("csv", text, options.clone());
    // The rows do not depend on the encoding or its mark.
    if *choice == 7 && text.iter().all(|byte| matches!(byte, b'\t'..=b'\r' | b' '..=b'~')) {
        let wide: Vec<u8> = [0xff, 0xfe].into_iter().chain(text.iter().flat_map(|byte| [*byte, 0])).collect();
        assert_eq!(open("csv", &wide, options.clone()), table);
        assert_eq!(open("csv", &[b"\xef\xbb\xbf", text].concat(), options), table);
    }
});
