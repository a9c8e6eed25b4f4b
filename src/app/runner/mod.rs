//! Runs a hub: one task that feeds it, and carries out what it asks for. The rules are all in `app::hub`.
//!
//! | File | Does |
//! |---|---|
//! | `supervisor` | Loads the hub, and loads it again after a failure |
//! | `task` | The loop: inputs in, effects out, one batch of changes saved at a time |
//! | `inbox` | Holds the inputs that are waiting |
//! | `environment` | Answers what the hub asks about its server |
//! | `jobs` | Runs its jobs side by side: `fetch`, `generation`, `tool`, `delivery` and `summarising` |

mod attachments;
mod blacking_out;
mod delivery;
mod environment;
mod fetch;
mod generation;
mod inbox;
mod jobs;
mod summarising;
mod supervisor;
mod task;
mod team;
mod tool;

pub use self::inbox::Inbox;
pub use self::supervisor::supervise;
