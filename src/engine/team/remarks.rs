//! What people type during a run. Remarks are kept apart from the turns, so that they can be edited and erased.

use serde::{Deserialize, Serialize};

use super::fitting::one_line;
use super::{Basics, pattern};
use crate::domain::limits::NAME_CHARS;
use crate::domain::{MessageId, UserId, say};

/// As long as a task may be.
pub const REMARK_CHARS: usize = super::basics::TASK_CHARS;
/// Each kind has its own limit, so that no crowd of onlookers can push the starter's words out.
const KEPT_STEERING: usize = 100;
const KEPT_COMMENTS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub id: MessageId,
    pub owner: UserId,
    pub name: String,
    pub text: String,
    /// From the starter or a moderator, so that it outranks the task. Otherwise it is a comment.
    pub steers: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Remarks {
    pub heard: Vec<Heard>,
    /// Steering came after the call in flight was made.
    pub steered_meanwhile: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Heard {
    pub remark: Remark,
    /// How many turns came before it.
    pub after: usize,
}

impl Basics {
    /// `after` is how many turns there have been. A remark with an id already heard is an edit.
    pub(super) fn hear(&mut self, mut remark: Remark, after: usize) {
        remark.text = remark.text.trim().chars().take(REMARK_CHARS).collect();
        remark.name = remark.name.chars().take(NAME_CHARS).collect();
        if self.remarks.heard.iter().any(|heard| heard.remark == remark) {
            return;
        }
        self.drop_remarks(|earlier| earlier.id == remark.id);
        if remark.text.is_empty() {
            return;
        }
        let (steers, heard) = (remark.steers, &mut self.remarks.heard);
        let limit = if steers { KEPT_STEERING } else { KEPT_COMMENTS };
        let alike = |heard: &Heard| heard.remark.steers == steers;
        if heard.iter().filter(|heard| alike(heard)).count() >= limit
            && let Some(oldest) = heard.iter().position(alike)
        {
            heard.remove(oldest);
        }
        let place = heard.partition_point(|heard| heard.remark.id < remark.id);
        heard.insert(place, Heard { remark, after });
        self.remarks.steered_meanwhile |= steers;
    }

    /// Returns whether the line was a remark.
    pub(super) fn amend_remark(&mut self, line: MessageId, text: Option<&str>, after: usize) -> bool {
        let Some(heard) = self.remarks.heard.iter().find(|heard| heard.remark.id == line) else { return false };
        self.hear(Remark { text: text.unwrap_or_default().to_owned(), ..heard.remark.clone() }, after);
        true
    }

    /// The remarks that came after so many turns, as a transcript shows them.
    pub(super) fn remarks_after(&self, turns: usize) -> impl Iterator<Item = String> {
        self.remarks.heard.iter().filter(move |heard| heard.after == turns).map(|heard| {
            let text = heard.remark.text.lines().collect::<Vec<_>>().join("\n> ");
            format!("> **{}:** {text}", one_line(&heard.remark.name))
        })
    }

    /// Whether the member had made any remark.
    pub fn forget(&mut self, member: UserId) -> bool {
        self.drop_remarks(|remark| remark.owner == member)
    }

    /// One line for each remark of a kind, oldest first. Name and text are quoted, so neither can start a line.
    /// Those that came after `new_from` turns or more are marked as new.
    pub(super) fn remark_lines(&self, steers: bool, new_from: usize) -> Vec<String> {
        let lines = self.remarks.heard.iter().filter(|heard| heard.remark.steers == steers).map(|heard| {
            let line = format!("{}: {}", quoted(&heard.remark.name), quoted(&heard.remark.text));
            if heard.after < new_from { line } else { say!(self.language, team::recent, line) }
        });
        lines.map(|line| format!("- {line}")).collect()
    }

    fn drop_remarks(&mut self, unwanted: impl Fn(&Remark) -> bool) -> bool {
        self.remarks.heard.extract_if(.., |heard| unwanted(&heard.remark)).count() > 0
    }
}

fn quoted(text: &str) -> String {
    let text = pattern!(r"(?i)<?camel_task_done>?").replace_all(text, "(done)");
    serde_json::Value::from(text.replace(['\u{85}', '\u{2028}', '\u{2029}'], "\n")).to_string()
}
