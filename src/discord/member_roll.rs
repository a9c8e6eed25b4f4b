//! Our answer to `/roll`, written and read back. The message is the only record of the roll until a hub hears it.
//!
//! Discord does not promise to say which command a message answers, so the roll is known by how it starts. No other
//! answer of ours may start that way. Neither a member nor a persona can send an answer to a command.

use serenity::all::MessageType;

use super::payload::{Message, User};
use crate::domain::{Language, say};
use crate::tools::dice::Roll;

const START: &str = "🎲 `";
const END: char = '`';
/// One message, and not too much of a prompt.
const ROLL_CHARS: usize = 1000;

pub fn write(roll: &Roll, language: Language) -> String {
    let shown = roll.within(ROLL_CHARS);
    let note = (shown != roll.in_full()).then(|| format!("\n{}", say!(language, dice::left_out)));
    format!("{START}{shown}{END}{}", note.unwrap_or_default())
}

/// Who rolled and what, if this is such an answer. The caller has checked that the message is ours.
pub fn read(message: &Message) -> Option<(User, &str)> {
    // A slow answer is sent as a follow-up, and Discord does not document which of these types that has.
    let may_answer =
        matches!(message.kind, MessageType::ChatInputCommand | MessageType::InlineReply | MessageType::Regular);
    if !may_answer || message.is_private() {
        return None;
    }
    let (roll, _) = message.content.strip_prefix(START)?.split_once(END)?;
    Some((message.invoker()?, roll))
}
