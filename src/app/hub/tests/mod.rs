//! Tests of the hub as a whole. It has no input or output, so they run on made-up time against a made-up world.

mod crashes;
mod imports;
mod lively;
mod server;
mod turns;
mod world;
