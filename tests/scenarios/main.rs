//! The real binary, seen from outside: people talk to it through a stand-in for Discord, and a script is its model.
//! The words that scenarios are written in are listed in [`support`].

#[path = "../support/mod.rs"]
mod support;

mod backups;
mod budget;
mod busy_hubs;
mod caps_under_load;
mod chaos;
mod conversation;
mod database_faults;
mod delivery;
mod discord_access;
mod discord_faults;
mod doctor;
mod in_view;
mod library;
mod member_commands;
mod member_rolls;
mod memory;
mod model_faults;
mod monitoring;
mod odd_payloads;
mod open_floor;
mod personas;
mod postgres;
mod real_models;
mod recordings;
mod recovery;
mod reference;
mod reply_endings;
mod reply_text;
mod restored_backup;
mod roleplay;
mod setup;
mod shards;
mod stand_in;
mod start_up;
mod table;
mod terminal;
mod today;
mod tools;
mod upgrade;
mod welcome;
