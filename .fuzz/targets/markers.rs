#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| teahouse_fuzz::markers(input));
