//! A game night: scene modes, players' characters, members' own personas, and the moderation of all that.

mod blacking_out;
mod moderation;
mod modes;
mod own_personas;
mod players;

use crate::support::{Message, Person, Room, Scenario};

async fn run(person: &Person, command: &str) -> Message {
    person.runs(command).answer().await
}

/// Sets a log channel along with the other `options`, and reads the entry that says so.
async fn with_log(s: &Scenario, options: &str) -> Room {
    let log = s.server.room("log");
    run(&s.admin, &format!("/teahouse moderation log:{} {options}", log.id)).await.saying(&format!("<#{}>", log.id));
    log.notice().await.saying(&s.admin.mention()).saying("/teahouse moderation");
    log
}
