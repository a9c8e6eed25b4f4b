#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| teahouse_fuzz::split(input));
