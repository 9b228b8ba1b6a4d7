//! A Shapefile: its `.shp`, `.dbf`, `.shx` and `.prj`, with `||||` between them.
#![no_main]

use futures::executor::block_on;
use kelir_formats::{Format, ReadFiles, ReadOptions};
use kelir_fuzz::{context, folder, read, replace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = folder().join("fuzzed.shp");
    let mut rest = Some(bytes);
    for extension in ["shp", "dbf", "shx", "prj"] {
        let end = rest.and_then(|all| all.windows(4).position(|mark| mark == b"||||"));
        replace(&path.with_extension(extension), rest.map(|all| &all[..end.unwrap_or(all.len())]));
        rest = rest.zip(end).map(|(all, end)| &all[end + 4..]);
    }
    read(block_on(context().read_with(path, ReadOptions::default().with_format(Format::Shapefile))));
});
