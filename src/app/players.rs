//! `/me`: who a member plays. Only that member writes it.

use super::error::refuse;
use super::frontend::Markup;
use super::moderation_log::quoted;
use super::server::Server;
use super::{App, Caller, Error, Result};
use crate::domain::limits::{PLAYER_DESCRIPTION_CHARS, PLAYER_NAME_CHARS};
use crate::domain::quoting::inline_code;
use crate::domain::{HubId, Language, Name, Place, PlayerCharacter, ServerId, UserId, say};
use crate::engine::forbidden::look_alike;

const CHARACTERS_PER_MEMBER: usize = 10;

impl App {
    /// Without a `description`, a character of the same name keeps the one that it has.
    pub async fn set_player_character(
        &self,
        Place { server, hub }: Place,
        caller: &Caller,
        (name, description): (&str, Option<String>),
        here: bool,
    ) -> Result<String> {
        let (server, language, hub) = (self.server(server).await?, caller.language, here.then_some(hub));
        let name = Name::new(name).map_err(|error| Error::Refused(error.explain(language)))?;
        // Two members must not take one name at the same moment.
        let _turn = server.personas.changing.lock().await;
        let players = server.players();
        let own = players.of(caller.id);
        let kept = own.iter().find(|old| old.hub == hub && old.name == name).map(|old| old.description.clone());
        let description = description.or(kept).unwrap_or_default();
        match () {
            () if server.privacy(caller.id).opted_out => refuse!(language, privacy::reminder),
            () if name.as_str().contains(['[', ']', '：']) => refuse!(language, me::sign_in_name),
            () if name.as_str().chars().count() > PLAYER_NAME_CHARS
                || description.chars().count() > PLAYER_DESCRIPTION_CHARS =>
            {
                refuse!(language, me::too_long, name = PLAYER_NAME_CHARS, description = PLAYER_DESCRIPTION_CHARS)
            }
            () if server.forbidden().find(&format!("{name}\n{description}")).word => refuse!(language, me::listed_word),
            () if own.iter().filter(|old| old.hub != hub).count() >= CHARACTERS_PER_MEMBER => {
                refuse!(language, me::too_many, limit = CHARACTERS_PER_MEMBER)
            }
            () => {}
        }
        let personas = server.persona_set();
        let of_personas = personas.characters.iter().flat_map(|character| character.persona.names());
        let of_people = self.names_of_others(&server, caller.id).await?;
        if of_personas.chain(of_people.iter().map(String::as_str)).any(|taken| look_alike(taken, name.as_str())) {
            refuse!(language, me::name_taken, name = inline_code(name.as_str()));
        }

        let character = PlayerCharacter { name, description, hub };
        let replace = |characters: &mut Vec<PlayerCharacter>| {
            characters.retain(|old| old.hub != hub);
            characters.push(character.clone());
        };
        server.change_characters(caller.id, replace).await?;
        let described = |language| self.describe_character(server.id, &character, language);
        self.log_action(&server, caller.id, |language| say!(language, me::log_set, character = described(language)));
        Ok(say!(language, me::set, character = described(language)))
    }

    /// One entry for each of the member's characters.
    pub async fn list_player_characters(&self, server: ServerId, caller: &Caller) -> Result<Vec<String>> {
        let players = self.server(server).await?.players();
        Ok(players.of(caller.id).iter().map(|it| self.describe_character(server, it, caller.language)).collect())
    }

    /// Clears all of the member's characters, or with `here` only this hub's.
    pub async fn clear_player_characters(
        &self,
        place: Place,
        caller: &Caller,
        member: Option<UserId>,
        here: bool,
    ) -> Result<String> {
        let (server, language, member) =
            (self.server(place.server).await?, caller.language, member.unwrap_or(caller.id));
        if member != caller.id && !caller.moderator {
            refuse!(language, me::moderators_only);
        }
        let is_meant = |hub: Option<HubId>| !here || hub == Some(place.hub);
        let players = server.players();
        let names: Vec<_> =
            players.of(member).iter().filter(|it| is_meant(it.hub)).map(|it| inline_code(it.name.as_str())).collect();
        if names.is_empty() {
            refuse!(language, me::nothing_to_clear);
        }
        server.change_characters(member, |characters| characters.retain(|it| !is_meant(it.hub))).await?;
        let whose = self.markup(server.id, Markup::Person(member));
        self.log_action(&server, caller.id, |language| {
            say!(language, me::log_cleared, whose, names = language.list(&names))
        });
        Ok(say!(language, me::cleared, names = language.list(&names)))
    }

    /// What `Host`, the other members that we know of, and their characters and proposals are called.
    pub(super) async fn names_of_others(&self, server: &Server, member: UserId) -> Result<Vec<String>> {
        let (mut names, players) = (self.store.names_of_others(server.id, member).await?, server.players());
        let characters = players.0.iter().filter(|(other, _)| **other != member).flat_map(|(_, theirs)| theirs);
        names.extend(characters.map(|character| character.name.to_string()));
        let proposals = self.store.proposals(server.id).await?.into_iter();
        names.extend(proposals.filter(|proposal| proposal.creator != member).map(|proposal| proposal.name));
        names.extend(self.frontend.member_names(server.id, member));
        names.push("Host".into());
        Ok(names)
    }

    fn describe_character(&self, server: ServerId, character: &PlayerCharacter, language: Language) -> String {
        let name = inline_code(character.name.as_str());
        let heading = match character.hub {
            Some(hub) => say!(language, me::in_one_hub, name, channel = self.markup(server, Markup::Channel(hub))),
            None => say!(language, me::everywhere, name),
        };
        if character.description.is_empty() {
            heading
        } else {
            format!("{heading}\n{}", quoted(&character.description))
        }
    }
}
