//! Links the command at a fixed address on Linux.
//!
//! Otherwise the loader patches over 300,000 pointers at each start, which is a third of a small query's time. The
//! price is that only the libraries, the heap and the stacks lie at random addresses, and not the program itself.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, wanted: &str| var(name).is_ok_and(|value| value == wanted);
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
