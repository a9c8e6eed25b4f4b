//! Keeps a server's forbidden words and links out of all that a hub posts.

use super::environment::Services;
use crate::app::blocking::off_thread;
use crate::app::frontend::{File, Markup, Notice};
use crate::app::hub::job::Target;
use crate::domain::{MessageId, Name, UserId, say};
use crate::engine::forbidden::{Forbidden, Found};

impl Services {
    /// A model may have written the name of a team's role.
    pub fn black_out_name(&self, mut target: Target) -> Target {
        if target.voice.id.is_part() {
            let name = Name::repaired(&self.server.forbidden().black_out(target.voice.name.as_str()));
            target.voice.name = name.unwrap_or(target.voice.name);
        }
        target
    }

    /// Covers its text, and its files' names and text.
    pub async fn black_out_notice(&self, mut notice: Notice) -> (Notice, Found) {
        let (forbidden, mut found) = (self.server.forbidden(), Found::default());
        if forbidden.is_empty() {
            return (notice, found);
        }
        // A file can have megabytes.
        off_thread(move || {
            notice.text = forbidden.black_out_noting(&notice.text, &mut found).into_owned();
            for files in [&mut notice.files, &mut notice.sources] {
                black_out_files(&forbidden, files, &mut found);
            }
            (notice, found)
        })
        .await
    }

    /// Tells the log, without repeating what was found.
    pub fn log_blacking_out(&self, found: Found, message: MessageId, member: Option<UserId>) {
        if found == Found::default() {
            return;
        }
        let markup = |markup| self.app.frontend.format_markup(self.place, markup).unwrap_or_default();
        self.app.log(&self.server, |language| {
            let link = markup(Markup::Link(message));
            let what = found.word.then(|| say!(language, moderation::a_word)).into_iter();
            let what = language.list(what.chain(found.link.then(|| say!(language, moderation::a_link))));
            let by = member.map(|member| say!(language, moderation::set_off_by, who = markup(Markup::Person(member))));
            say!(language, moderation::blacked_out, link, what, by = by.unwrap_or_default())
        });
    }
}

fn black_out_files(forbidden: &Forbidden, files: &mut [File], found: &mut Found) {
    for (number, file) in (1..).zip(files) {
        let name = forbidden.black_out_noting(&file.name, found);
        // Two names could otherwise come out the same.
        if name != file.name {
            file.name = format!("{number}-{name}");
        }
        if let Ok(text) = str::from_utf8(&file.bytes) {
            file.bytes = forbidden.black_out_noting(text, found).into_owned().into_bytes();
        }
    }
}
