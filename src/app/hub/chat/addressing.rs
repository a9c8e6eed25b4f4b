//! Whom a person's message is for.

use super::Chat;
use crate::app::event::{Author, IncomingMessage, Piece};
use crate::app::hub::context::Context;
use crate::app::hub::intake::{Called, ParsedText};
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::domain::{Cause, Mode, PersonaId, Speaker, TurnRequest};
use crate::engine::floor::CALLS_PER_LINE;
use crate::engine::lively;
use crate::engine::mentions::{self, Addressee, Names};

impl Chat {
    /// The personas that a person's message asks, each once, in the order in which they should answer.
    ///
    /// `follower` answers a message that names nobody. With `may_follow` false, such a message asks nobody.
    pub fn addressed(
        &self,
        cx: &Context<'_>,
        room: &Room,
        participants: &Participants,
        (message, parsed): (&IncomingMessage, &ParsedText),
        follower: Option<PersonaId>,
        may_follow: bool,
    ) -> Vec<TurnRequest> {
        let Some(person) = message.author.person() else { return Vec::new() };
        let anybody =
            || participants.last_speaker(&room.history).or_else(|| Some(&participants.cast.first()?.id)).cloned();
        let replied_to = replied_to(room, participants, message).map(|persona| (persona, Cause::Reply));
        let mentioned = parsed.called.iter().filter_map(|called| match called {
            Called::Persona(persona) => Some((persona.clone(), Cause::Mention)),
            Called::Bot => Some((anybody()?, Cause::BotMention)),
            Called::All => None,
        });
        let all = participants.cast.iter().filter(|_| parsed.called.contains(&Called::All)).take(CALLS_PER_LINE);
        let all = all.map(|character| (character.id.clone(), Cause::Mention));
        let named = named(room, participants, message, parsed).into_iter().map(|persona| (persona, Cause::Name));
        let mut requests: Vec<TurnRequest> = Vec::new();
        for (persona, cause) in replied_to.into_iter().chain(mentioned).chain(named).chain(all) {
            if requests.iter().all(|earlier| earlier.persona != persona) {
                requests.push(TurnRequest::new(persona, message.id, cause, person));
            }
        }

        // On an open floor the rotation answers a line that names nobody.
        if requests.is_empty() && may_follow && self.floor.open_floor().is_none() {
            let follows = cx.is_private || (room.is_hub && room.scene.follow);
            let follower = follower.or_else(|| follows.then(anybody)?);
            requests.extend(follower.map(|persona| TurnRequest::new(persona, message.id, Cause::Follow, person)));
        }
        requests
    }
}

/// Whether the message replies to, mentions or calls by name another person. Only the modes beyond `mentions` ask.
pub fn is_for_a_person(room: &Room, message: &IncomingMessage, parsed: &ParsedText) -> bool {
    let author = message.author.person();
    let replies_to_one = message.reply_to.as_ref().is_some_and(|reply| match room.line(reply.id) {
        Some(line) => line.speaker == Speaker::Person && line.owner != author,
        None => reply.message.as_ref().is_none_or(|quoted| quoted.author.person() != author),
    });
    let mentions_one = |piece: &Piece| match piece {
        Piece::Member(member, _) => Some(*member) != author,
        Piece::Other(_) => true,
        _ => false,
    };
    let others = || {
        let others = room.history.people().into_iter().filter(|(_, person)| Some(*person) != author);
        Names::new(others.map(|(name, person)| (name, Addressee::Person(person))))
    };
    room.scene.mode >= Mode::Names
        && (replies_to_one || message.pieces.iter().any(mentions_one) || lively::speaks_to(&parsed.text, &others()))
}

/// The members of the cast whose names the message says as words, where the scene's mode wakes those.
fn named(room: &Room, participants: &Participants, message: &IncomingMessage, parsed: &ParsedText) -> Vec<PersonaId> {
    if room.scene.mode < Mode::Names || !room.is_hub || is_for_a_person(room, message, parsed) {
        return Vec::new();
    }
    let found = mentions::find_bare(&parsed.text, &participants.names).into_iter();
    let personas = found.filter_map(|name| match name.target {
        Addressee::Persona(persona) => Some(persona),
        Addressee::Person(_) => None,
    });
    personas.filter(|persona| participants.member(persona).is_some()).collect()
}

fn replied_to(room: &Room, participants: &Participants, message: &IncomingMessage) -> Option<PersonaId> {
    let reply = message.reply_to.as_ref()?;
    if let Some(line) = room.line(reply.id) {
        return line.persona().filter(|persona| !persona.is_part() || participants.member(persona).is_some()).cloned();
    }
    // The line is still being written, or has been forgotten. Its name is all there is to go by.
    let ours = reply.message.as_deref().filter(|message| message.author == Author::Us)?;
    let named = participants.cast.iter().find(|character| character.persona.name.matches(&ours.name));
    named.map(|character| character.id.clone())
}
