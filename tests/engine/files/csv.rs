//! Reading CSV, however it was saved.

use kelir::prelude::*;

use crate::support::{assert_fails, read, read_with};

#[tokio::test]
async fn csv_however_it_was_saved() {
    let plain = "Name,Count,Lon,Lat\nCafé,12,8.5,47.25\n\"two\nlines\",,-1,0\n";
    let utf16: Vec<u8> = "\u{feff}"
        .encode_utf16()
        .chain(plain.replace(',', "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let semicolons = plain.replace(',', ";").replace('.', ",");
    let variants: [Vec<u8>; 8] = [
        plain.into(),
        utf16,
        plain.chars().map(|character| character as u8).collect(),
        format!("sep=;\n{semicolons}").into(),
        semicolons.into(),
        plain.replace("t\n", "t\r\n").replace("5\n", "5\r").into(),
        format!("Survey of 2026\nPrinted:,3 March\n\n{plain},,,\n\n").into(),
        plain.replace(',', " , ").into(),
    ];
    for contents in variants {
        let found = read("t.csv", &contents, "SELECT name, count + 1, ST_AsEWKT(geom) FROM t").await;
        assert_eq!(
            found.unwrap(),
            ["Café|13|SRID=4326;POINT(8.5 47.25)", "two\nlines|NULL|SRID=4326;POINT(-1 0)"],
            "{}",
            String::from_utf8_lossy(&contents)
        );
    }
}

#[tokio::test]
async fn text_in_an_unmarked_or_wrong_encoding_is_refused() {
    let utf16: Vec<u8> = "name,n\nCafé,1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_fails(read("t.csv", &utf16, "SELECT * FROM t").await, &["t.csv", "encoding=utf-16le"]);
    assert_eq!(
        read_with("t.csv", &utf16, "encoding=utf-16le", "SELECT * FROM t").await.unwrap().0,
        ["Café|1"]
    );
    let malformed = read_with("t.csv", b"name,n\n\x81,1\n", "encoding=shift_jis", "SELECT * FROM t").await;
    assert_fails(malformed, &["line 2", "not valid Shift_JIS"]);
}

#[tokio::test]
async fn a_csv_columns_type_fits_its_last_row_and_chunks_never_cut_a_cell() {
    let row = |i: usize| format!("{i},{i},{i},\"a \"\"b\"\",\n{i}\",2026-01-01\n");
    let contents = format!(
        "whole,late,code,note,at\n{}7,0.5,007,5\" disk,2026-01-01T02:00+02:00\n",
        (0..90_000).map(row).collect::<String>()
    );
    let sql = "SELECT count(*), sum(whole), min(late + 1), min(code), count(DISTINCT note), max(at), arrow_typeof(max(late)) FROM t";
    assert_eq!(
        read("t.csv", contents, sql).await.unwrap(),
        ["90001|4049955007|1|0|90001|2026-01-01T00:00:00Z|Float64"]
    );
}

#[tokio::test]
async fn csv_faults_give_the_line_and_the_remedy() {
    for (contents, parts) in [
        ("a,b\n1,2\n3,4,5\n6,7", &["t.csv, line 3", "3 cells and the header 2"][..]),
        ("a,b\n1,2\n3,\"4\n5,6", &["line 3", "never closed"]),
        ("id,wkt\n1,POINT(1 2)\n2,POINT(1 2)\n3,somewhere", &["line 4, column wkt", "somewhere"]),
        ("lon,lat\n1,2\n3,north", &["line 3", "\"north\" is no number"]),
        ("geom\nSRID=4326;POINT(1 2)\nSRID=3857;POINT(1 2)", &["column geom", "3857, 4326"]),
        ("", &["t.csv", "empty"]),
    ] {
        assert_fails(read("t.csv", contents, "SELECT * FROM t").await, parts);
    }
    assert_fails(kelir::context().read("no/such.csv").await, &["no/such.csv", "cannot open"]);
    assert_fails(read("t.xyz", "", "").await, &["t.xyz", ".geojson"]);
}

/// The values of a column `v` beside a column of ids, as they are read, with their type; and the warnings.
async fn column(values: &[&str], separator: char, options: &str) -> kelir::Result<(String, String)> {
    let rows: String = values.iter().map(|value| format!("1{separator}\"{value}\"\n")).collect();
    let (rows, warnings) =
        read_with("t.csv", format!("id{separator}v\n{rows}"), options, "SELECT v, arrow_typeof(v) FROM t")
            .await?;
    let (values, types): (Vec<_>, Vec<_>) = rows.iter().map(|row| row.split_once('|').unwrap()).unzip();
    Ok((format!("{} {}", values.join(" "), types[0].split('(').next().unwrap()), warnings))
}

#[tokio::test]
async fn dates_in_each_spelling_and_never_swapped_in_silence() {
    for values in [
        ["2024-01-31", "2024-02-03"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/2024", "2/3/2024"],
        ["31.01.2024", "3.2.2024"],
        ["31-01-2024", "03-02-2024"],
        ["2024/01/31", "2024/2/3"],
        ["31 Jan 2024", "3-FEB-2024"],
        ["January 31, 2024", "Feb 3 2024"],
    ] {
        assert_eq!(
            column(&values, ',', "").await.unwrap(),
            ("2024-01-31 2024-02-03 Date32".into(), String::new()),
            "{values:?}"
        );
    }
    for (values, options, expected) in [
        (
            ["1/31/2024 8:05 PM", "2/3/2024 12:00:01 am"],
            "",
            "2024-01-31T20:05:00 2024-02-03T00:00:01 Timestamp",
        ),
        (["31.01.2024 08:05", "03.02.2024"], "", "2024-01-31T08:05:00 2024-02-03T00:00:00 Timestamp"),
        (
            ["2024-01-31 08:05:00+0100", "2024-02-03T00:00Z"],
            "",
            "2024-01-31T07:05:00Z 2024-02-03T00:00:00Z Timestamp",
        ),
        (["01/02/2024", "03/04/2024"], "date-order=dmy", "2024-02-01 2024-04-03 Date32"),
        (["01/02/2024", "03/04/2024"], "date-order=mdy", "2024-01-02 2024-03-04 Date32"),
        (["01/02/2024", "03/04/2024"], "text=V", "01/02/2024 03/04/2024 Utf8"),
        (["01/01/2024", "05/05/2024"], "", "2024-01-01 2024-05-05 Date32"),
        (["31/01/2024", "01/31/2024"], "", "31/01/2024 01/31/2024 Utf8"),
        (["1/2/24", "2024.1.3"], "", "1/2/24 2024.1.3 Utf8"),
    ] {
        assert_eq!(column(&values, ',', options).await.unwrap().0, expected);
    }
    assert_fails(
        column(&["01/02/2024", "03/04/2024"], ',', "").await,
        &["line 2, column v", "01/02/2024", "date-order"],
    );
    assert_fails(
        column(&["01/02/2024", "31/01/2024"], ',', "date-order=mdy").await,
        &["line 3", "31/01/2024"],
    );
    assert_eq!(read("t.csv", "id,v\n1,01/02/2024", "SELECT id FROM t").await.unwrap(), ["1"]);
    let (found, warning) = column(&["01.02.2024"], ',', "").await.unwrap();
    assert!(found == "2024-02-01 Date32" && warning.contains("date-order"));
}

#[tokio::test]
async fn numbers_with_either_mark_and_with_thousands() {
    for (values, separator, options, expected) in [
        (["1,234.5", "\u{2212}7"], ',', "", "1234.5 -7 Float64"),
        (["1.234,5", "15.000"], ';', "", "1234.5 15000 Float64"),
        (["1\u{a0}234,5", "2"], ';', "", "1234.5 2 Float64"),
        (["1'234", "1,234,567"], ',', "", "1234 1234567 Int64"),
        (["1,234", "5"], ';', "", "1.234 5 Float64"),
        (["1.234", "5"], ';', "", "1.234 5 Float64"),
        (["1.234", "5"], ';', "decimal=comma", "1234 5 Int64"),
        (["1,234", "5"], ',', "decimal=point", "1234 5 Int64"),
        (["1,5e3", ",5"], ';', "", "1500 0.5 Float64"),
        (["1,5", "2.5"], ';', "", "1,5 2.5 Utf8"),
        (["192.168.100.200", "172.160.100.100"], ',', "", "192.168.100.200 172.160.100.100 Utf8"),
        (["+4930", "123 456"], ',', "", "+4930 123 456 Utf8"),
        (["12345678901234567890123", "1"], ',', "", "12345678901234567890123 1 Utf8"),
    ] {
        assert_eq!(column(&values, separator, options).await.unwrap().0, expected);
    }
    assert_fails(column(&["1,234", "5"], ',', "").await, &["line 2", "1,234", "decimal=point"]);
    let (rows, warning) = read_with("t.csv", "a;b\n2,5;15.000", "", "SELECT * FROM t").await.unwrap();
    assert!(rows == ["2.5|15000"] && warning.contains("column b") && warning.contains("decimal"));
}

#[tokio::test]
async fn options_override_each_guess() {
    let cyrillic = b"name,x,y\n\xcc\xee\xf1\xea\xe2\xe0,1,2";
    for (contents, options, expected) in [
        (&b"a b\n1 \"x y\""[..], "", None),
        (b"a:b\n1:x,y", "separator=:", Some("1|x,y")),
        (b"a,b\nc,d", "header=none", Some("a|b c|d")),
        (b"p,q\r\n\r\n2020,2021\r\n1,2", "header=3", Some("1|2")),
        (b"a,b\nm,kg\n1,2\n3,4\nTotal,6\n\n", "skip=1 footer=1", Some("1|2 3|4")),
        (cyrillic, "encoding=windows-1251", Some("Москва|1|2|POINT(1 2)")),
        (b"e,n,x,y\n1,2,3,4", "xy=N,e", Some("1|2|3|4|POINT(2 1)")),
        (b"x,y\n1,2", "geometry=none", Some("1|2")),
        (b"stop_lat,stop_lon\n1,2", "", Some("1|2|POINT(2 1)")),
        (b"{a,b\n1,2", "format=csv", Some("1|2")),
    ] {
        let found = read_with("t.txt", contents, options, "SELECT * FROM t").await.unwrap().0.join(" ");
        assert_eq!(found, expected.unwrap_or("1 \"x y\""), "{options}");
    }
    let long: String = (0..200_000).map(|i| format!("\n{i},1")).collect();
    let skipping = async |rows| read_with("t.csv", format!("a,b{long}"), rows, "SELECT min(a) FROM t").await;
    assert_eq!(skipping("skip=190000").await.unwrap().0, ["190000"]);
    assert_fails(skipping("skip=200001").await, &["too many rows"]);
    let (rows, warning) =
        read_with("t.csv", cyrillic, "crs=EPSG:2056", "SELECT ST_SRID(geom) FROM t").await.unwrap();
    assert!(rows == ["2056"] && warning.contains("Windows-1252"));
    assert_fails(read_with("t.csv", cyrillic, "encoding=utf-8", "").await, &["byte", "not valid UTF-8"]);
    let (_, warning) = read_with("t.csv", "a,b\n1,2\n3,4\nTotal,6", "", "SELECT * FROM t").await.unwrap();
    assert!(warning.contains("\"Total\" on line 4") && warning.contains("footer"), "{warning}");
}

#[tokio::test]
async fn a_fault_far_into_a_file_has_its_own_line() {
    let contents = format!("id,geom\r\n{}0,POINT(\r\n", "1234567,POINT(1 2)\r\n".repeat(120_000));
    assert_fails(read("t.csv", contents, "SELECT * FROM t").await, &["line 120002, column geom"]);
}

#[tokio::test]
async fn a_point_agrees_with_its_columns_and_a_doubtful_guess_is_told() {
    for (contents, expected, warning) in [
        ("x,y\n\"600,000\",2\n\"601,000.5\",3", "600000|2|POINT(600000 2) 601000.5|3|POINT(601000.5 3)", ""),
        ("x;y;area\n600.000;2;1,5", "600000|2|1.5|POINT(600000 2)", "part thousands"),
        ("lon;lat;area\n13.405;52;1,5", "13.405|52|1.5|POINT(13.405 52)", ""),
        ("lon,lat\n\"13,405\",52", "13.405|52|POINT(13.405 52)", ""),
        ("lon,lat\n600000,5", "600000|5|POINT(600000 5)", "too large for degrees"),
        ("name;people\nA;1.234", "A|1.234", "decimal=comma"),
        ("A,7.5,46\nB,8,47", "A|7.5|46 B|8|47", "header=1"),
        ("A,7,46\nB,8,47", "B|8|47", "header=none"),
        ("\"2020\",\"2021\"\n5,6", "5|6", ""),
    ] {
        let (rows, warnings) = read_with("t.csv", contents, "", "SELECT * FROM t").await.unwrap();
        assert!(
            rows.join(" ") == expected
                && warnings.contains(warning)
                && warnings.is_empty() == warning.is_empty(),
            "{rows:?} {warnings}"
        );
    }
    assert_fails(
        read("t.csv", "x,y\n\"600,000\",2", "SELECT geom FROM t").await,
        &["column x", "decimal=point"],
    );
}

#[tokio::test]
async fn codes_that_look_like_exponents_are_text_and_measurements_are_numbers() {
    for (values, expected) in [
        (["1E5", "10E4"], "1E5 10E4 Utf8"),
        (["12e3", "4711"], "12e3 4711 Utf8"),
        (["7E2", "-1"], "7E2 -1 Utf8"),
        (["1E20", "1e999"], "1E20 1e999 Utf8"),
        (["1.5E-3", "2.5e+10"], "0.0015 25000000000 Float64"),
        (["1e-05", "3"], "0.00001 3 Float64"),
        (["1E+05", "2E5"], "100000 200000 Float64"),
        (["1e3", "0.5"], "1000 0.5 Float64"),
        // As Kelir writes large floats.
        (["1e16", "2e300"], "1e16 2e300 Float64"),
    ] {
        assert_eq!(column(&values, ',', "").await.unwrap().0, expected);
    }
    assert_eq!(read("t.csv", "x,y\n1E5,2E3", "SELECT geom FROM t").await.unwrap(), ["POINT(100000 2000)"]);
}

#[tokio::test]
async fn digits_that_a_float_would_lose_keep_their_column_text() {
    for (values, separator, expected) in [
        (["9007199254740993", "0.5"], ',', "9007199254740993 0.5 Utf8"),
        (["-9007199254740993", "NaN"], ',', "-9007199254740993 NaN Utf8"),
        (["9007199254740993", "0,5"], ';', "9007199254740993 0,5 Utf8"),
        (["9007199254740993.0", "1"], ',', "9007199254740993.0 1 Utf8"),
        (["12,345,678,901,234,567,891", "1"], ',', "12,345,678,901,234,567,891 1 Utf8"),
        (["20240131123456.0001", "1"], ',', "20240131123456.0001 1 Utf8"),
        (["9007199254740993", "1,234,567"], ',', "9007199254740993 1234567 Int64"),
        (["9007199254740994", "0.5"], ',', "9007199254740994 0.5 Float64"),
        (["20240131123456.500000", "1"], ',', "20240131123456.5 1 Float64"),
        (["0.33333333333333333333", "1"], ',', "0.3333333333333333 1 Float64"),
    ] {
        assert_eq!(column(&values, separator, "").await.unwrap().0, expected);
    }
}

#[tokio::test]
async fn a_stray_quote_in_a_file_that_never_quotes_loses_no_row() {
    for rows in [
        ["1|\"Long pond, east|a", "2|quarry|b", "3|pipe of 6\"|c"],
        ["1|\"Long pond, east|a", "2|quarry, old|b", "3|heath, wet|c"],
        ["1|\"Long pond|a", "2|quarry|b", "3|pipe|6\""],
        ["1|\"Long\" pond|a", "2|\"quarry\"|b", "3|heath|c"],
        ["1|\"pond|6\"", "2|quarry|b", "3|heath|c"],
    ] {
        for separator in ["\t", "|"] {
            let contents = format!("id|place|note\n{}\n", rows.join("\n")).replace('|', separator);
            let (found, warning) = read_with("t.tsv", &contents, "", "SELECT * FROM t").await.unwrap();
            assert!(found == rows && warning.contains("option quotes"), "{found:?} {warning}");
        }
    }
    // The pair is beyond the sample, and several chunks apart.
    let many = "1\tquarry\ta\n".repeat(200_000);
    let contents = format!("id\tplace\tnote\n{many}1\t\"pond\ta\n{many}1\t6\"\ta");
    assert_eq!(read("t.tsv", contents, "SELECT sum(id) FROM t").await.unwrap(), ["400002"]);
}

#[tokio::test]
async fn quotes_that_a_file_needs_still_enclose_its_cells() {
    for (contents, options, expected) in [
        ("id\tv\n1\t\"a\nb\"\n2\t\"c\td \"\"e\"\"\"\n", "", &["1|a\nb", "2|c\td \"e\""][..]),
        ("\"id\"\t\"v\"\n1\t\"a\nb\tc\"\n", "", &["1|a\nb\tc"]),
        ("id\tv\n1\t\"a\nb\tc\"\n", "quotes=true", &["1|a\nb\tc"]),
        ("id,v\n1,\"Main St\nBern, CH\"\n", "", &["1|Main St\nBern, CH"]),
        ("v\n\"a|b\"\n\"c|d\"\n", "", &["a|b", "c|d"]),
        ("id,v\n1,\"a\n2,6\"\n", "quotes=false", &["1|\"a", "2|6\""]),
    ] {
        let (rows, warnings) = read_with("t.csv", contents, options, "SELECT * FROM t").await.unwrap();
        assert!(rows == expected && warnings.is_empty(), "{rows:?} {warnings}");
    }
    let cut_short = "id\tv\n1\t\"a\nb\"\n2\t\"c";
    assert_fails(read("t.tsv", cut_short, "SELECT * FROM t").await, &["line 4", "never closed"]);
}

#[tokio::test]
async fn written_tsv_with_tabs_and_line_ends_in_its_cells_reads_back() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.tsv");
    for (contents, expected) in [
        ("id,v\n1,\"a\nb\tc\"\n", &["1|a\nb\tc"][..]),
        ("id,v\n,\"a\nb\tc\"\n2,d\n", &["NULL|a\nb\tc", "2|d"]),
        ("id,v,w\n1,\"a\tb\n2\tc\td\n3\te\",f\n", &["1|a\tb\n2\tc\td\n3\te|f"]),
    ] {
        let by_commas = crate::support::read_options("separator=,").unwrap();
        context.read_bytes_with("t.csv", contents, by_commas).await.unwrap().write(&file).await.unwrap();
        let written = std::fs::read(&file).unwrap();
        let (rows, warnings) = read_with("t.tsv", written, "", "SELECT * FROM t").await.unwrap();
        assert!(rows == expected && warnings.is_empty(), "{rows:?} {warnings}");
    }
}
