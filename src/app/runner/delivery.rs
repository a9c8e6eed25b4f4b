//! Puts one turn's text in the channel, exactly once.
//!
//! The turn's record, which is saved before the first send, holds the id of the newest message from before that send.
//! Whenever it is unknown whether a send arrived, after a timeout or after a crash, the channel is searched for the
//! speaker's messages after that id.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::environment::Services;
use crate::app::frontend::{FrontendError, Markup, Post};
use crate::app::hub::job::{Content, Delivered, Target};
use crate::domain::{Language, MessageId, PassageId, say};
use crate::engine::forbidden::Found;
use crate::engine::layout::{Layout, Spelled};
use crate::engine::mentions::{self, Addressee};
use crate::engine::{citations, render, small_print};

const ATTEMPTS: u32 = 5;
/// Also the time that a request is given to take effect, when nobody is left to wait for its answer.
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// The messages of one turn, and what they show.
pub struct Messages {
    pub target: Target,
    /// Plain lines that go under the text.
    pub small_print: String,
    layout: Layout,
    /// The small print above the first message.
    heading: String,
    /// What was last written into each message.
    written: Vec<Post>,
    /// The mentions in those, each as the front end spells it and as the model wrote it.
    mentions: Vec<(String, String)>,
    /// A send went unanswered and could not be found. It may still arrive.
    has_stray: bool,
    left_behind: bool,
    is_clipped: bool,
    /// What had to be blacked out of the text that was last shown.
    found: Found,
}

/// Shows the final content. If it is cancelled halfway, what has been shown stays and the rest is not posted.
pub async fn deliver(
    services: &Services,
    cancel: &CancellationToken,
    mut messages: Messages,
    content: Content,
    search_first: bool,
) -> Delivered {
    let delivering = async {
        if search_first {
            messages.search(services).await?;
        }
        if let Content::Text(text) = content {
            match cancel.run_until_cancelled(messages.show(services, &text, false)).await {
                Some(shown) => return shown.map(|()| text),
                // The request that was under way may have arrived, or may yet.
                None => messages.search(services).await?,
            }
        }
        messages.leave_as_shown(services).await
    };
    let shown = delivering.await;
    if let Some(first) = messages.target.turn.messages.first() {
        services.log_blacking_out(messages.found, first.id, Some(messages.target.turn.request.payer()));
    }
    Delivered { turn: messages.target.turn, shown, left_behind: messages.left_behind, is_clipped: messages.is_clipped }
}

impl Messages {
    pub fn new(services: &Services, target: Target) -> Self {
        let layout = Layout::new(services.app.frontend.settings().message_chars, String::new());
        let (small_print, heading, written, mentions) = Default::default();
        Self {
            target: services.black_out_name(target),
            small_print,
            layout,
            heading,
            written,
            mentions,
            has_stray: false,
            left_behind: false,
            is_clipped: false,
            found: Found::default(),
        }
    }

    /// Adds a line of small print for each of the `citable` passages that `text` cites.
    pub async fn cite(&mut self, services: &Services, text: &str, citable: &[PassageId], language: Language) {
        let sources = match services.app.store.sources(citable).await {
            Ok(sources) => sources,
            Err(error) => {
                return tracing::warn!(hub = %services.place.hub, %error, "A reply goes without its citations");
            }
        };
        for number in citations::cited(text, citable.len()) {
            let source = sources.iter().find(|source| source.id == citable[number - 1]);
            let label = source.map_or_else(|| say!(language, library::gone), |source| source.label(language));
            let line_break = if self.small_print.is_empty() { "" } else { "\n" };
            self.small_print = format!("{}{line_break}[{number}] {label}", self.small_print);
        }
    }

    /// Opens the answer with a link to its question, unless part of it is out already.
    pub fn link_to(&mut self, Services { app, place, .. }: &Services, question: MessageId) {
        if let Some(link) =
            app.frontend.format_markup(*place, Markup::Link(question)).filter(|_| self.written.is_empty())
        {
            self.heading = format!("-# ↪ {link}");
            self.layout = Layout::new(app.frontend.settings().message_chars, self.heading.clone());
        }
    }

    /// The part of a growing `text` that can be shown without a half-written name.
    pub fn without_half_a_name<'t>(&self, text: &'t str) -> &'t str {
        let [personas, people] = &self.target.names;
        text.get(..mentions::settled(text, &[personas, people])).unwrap_or(text)
    }

    /// Makes the messages show `text`, posting, editing and deleting as needed.
    pub async fn show(&mut self, services: &Services, text: &str, draft: bool) -> Result<(), FrontendError> {
        let draws_markdown = services.app.frontend.settings().draws_markdown;
        let rendered = draws_markdown.then(|| render::for_discord(text, draft));
        let text = small_print::without_imitations(rendered.as_deref().unwrap_or(text));
        // After rendering, which can put a word together from a formula or a table.
        let forbidden = services.server.forbidden();
        self.found = Found::default();
        let mut text = forbidden.black_out_noting(&text, &mut self.found).into_owned();
        // Before the small print is added, so that a name in it calls nobody.
        let spelled = self.spell_mentions(services, &text);
        if !text.is_empty() && !self.small_print.is_empty() {
            let small_print = forbidden.black_out_noting(&self.small_print, &mut self.found);
            text = small_print::append(&text, &small_print, draws_markdown);
        }
        let mut pages = self.layout.pages(&text, &spelled);
        self.is_clipped = pages.len() > self.target.max_messages;
        pages.truncate(self.target.max_messages);
        if !draft {
            if let Some(last) = pages.last_mut().filter(|_| self.is_clipped) {
                last.text.push('…');
            }
            pages.extend(self.layout.late_mentions(&pages, &spelled, self.target.turn.request.owner));
        }
        for (index, page) in pages.iter().enumerate() {
            let post = Post {
                text: page.text.clone(),
                notify: page.notify.clone(),
                draft: draft && index + 1 == pages.len(),
                hides_previews: self.target.turn.has_read_outside_text(),
            };
            if self.written.get(index) == Some(&post) {
                continue;
            }
            // An edit that fails may have arrived all the same, so the message no longer counts as final.
            if let Some(written) = self.written.get_mut(index) {
                written.draft = true;
            }
            let outcome = self.write(services, index, &post, draft).await;
            let exists = index < self.target.turn.messages.len();
            match outcome {
                Ok(()) => {}
                // The edit may yet arrive, and must not land on top of the final text.
                Err(FrontendError::Unavailable(_)) if draft && exists => {
                    tokio::time::sleep(FIRST_WAIT).await;
                    return Ok(());
                }
                // A missed draft is no loss: the next one, or the final text, says more.
                Err(error) if draft && (error == FrontendError::Busy || exists) => return Ok(()),
                Err(error) => return Err(error),
            }
            if let Some(written) = self.written.get_mut(index) {
                *written = post;
            } else {
                self.layout.sent(index, page);
                self.written.push(post);
            }
        }
        if !draft {
            self.find_strays(services).await?;
        }
        // Messages from an earlier attempt may yet be needed for the rest of a draft.
        if !draft || self.written.len() > pages.len() {
            self.delete_from(services, pages.len()).await?;
        }
        Ok(())
    }

    /// Ends the text where it has got to, and removes any other message of the turn. Returns that text.
    async fn leave_as_shown(&mut self, services: &Services) -> Result<String, FrontendError> {
        self.mark_unfinished(services).await?;
        self.find_strays(services).await?;
        self.delete_from(services, self.written.len()).await?;
        let shown = self.written.iter().map(|post| post.text.as_str()).collect::<Vec<_>>().join("\n");
        let shown = shown.strip_prefix(&self.heading).unwrap_or(&shown).trim_start().to_owned();
        Ok(self.mentions.iter().fold(shown, |text, (markup, name)| text.replace(markup, name)))
    }

    /// Puts `…` at the end of what is shown, in place of the cursor.
    pub async fn mark_unfinished(&mut self, Services { app, place, .. }: &Services) -> Result<(), FrontendError> {
        let last = self.written.len().saturating_sub(1);
        for (index, (message, post)) in self.target.turn.messages.iter().zip(&mut self.written).enumerate() {
            if std::mem::take(&mut post.draft) || index == last {
                post.text.extend((index == last).then_some('…'));
                match app.frontend.edit(*place, &self.target.voice, *message, post).await {
                    Ok(()) | Err(FrontendError::MessageGone) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// Takes in the messages that an earlier attempt at this turn sent but never noted.
    pub async fn search(&mut self, services: &Services) -> Result<(), FrontendError> {
        tokio::time::sleep(FIRST_WAIT).await;
        self.find_later_messages(services).await
    }

    async fn find_later_messages(&mut self, services: &Services) -> Result<(), FrontendError> {
        let Target { turn, voice, .. } = &mut self.target;
        let after = turn.messages.iter().map(|message| message.id).fold(turn.after, MessageId::max);
        turn.messages.extend(services.app.frontend.find(services.place, voice, after).await?);
        Ok(())
    }

    async fn find_strays(&mut self, services: &Services) -> Result<(), FrontendError> {
        if std::mem::take(&mut self.has_stray) {
            let Target { turn, voice, .. } = &mut self.target;
            let mut found = services.app.frontend.find(services.place, voice, turn.after).await?;
            found.retain(|message| !turn.messages.contains(message));
            turn.messages.extend(found);
        }
        Ok(())
    }

    fn spell_mentions(&mut self, services: &Services, text: &str) -> Vec<Spelled> {
        let [personas, people] = &self.target.names;
        let spell = |mention: mentions::Mention| {
            let (markup, notifies) = match &mention.target {
                Addressee::Persona(persona) => (Markup::Persona(persona), None),
                Addressee::Person(person) => (Markup::Person(*person), Some(*person)),
            };
            Some(Spelled {
                markup: services.app.frontend.format_markup(services.place, markup)?,
                range: mention.range,
                notifies,
            })
        };
        let spelled: Vec<_> = mentions::find(text, &[personas, people]).into_iter().filter_map(spell).collect();
        for Spelled { markup, range, .. } in &spelled {
            if self.mentions.iter().all(|(known, _)| known != markup) {
                self.mentions.push((markup.clone(), text[range.clone()].to_owned()));
            }
        }
        spelled
    }

    async fn write(
        &mut self,
        services: &Services,
        index: usize,
        post: &Post,
        draft: bool,
    ) -> Result<(), FrontendError> {
        if let Some(&message) = self.target.turn.messages.get(index) {
            match services.app.frontend.edit(services.place, &self.target.voice, message, post).await {
                // It is posted anew, with all that follows it, so that the order is kept.
                Err(FrontendError::MessageGone) if !draft => self.delete_from(services, index).await?,
                outcome => return outcome,
            }
        }
        self.send(services, post).await
    }

    async fn send(&mut self, services: &Services, post: &Post) -> Result<(), FrontendError> {
        let (frontend, mut attempt) = (&services.app.frontend, 0);
        loop {
            let error = match frontend.post(services.place, &self.target.voice, post).await {
                Ok(posted) => {
                    self.target.turn.messages.push(posted);
                    return Ok(());
                }
                Err(error @ (FrontendError::Uncertain | FrontendError::Unavailable(_))) => error,
                Err(error) => return Err(error),
            };
            tracing::warn!(%error, "A message could not be posted");
            tokio::time::sleep(FIRST_WAIT * 2_u32.pow(attempt)).await;
            if error == FrontendError::Uncertain {
                let index = self.target.turn.messages.len();
                self.find_later_messages(services).await.map_err(|_| FrontendError::Uncertain)?;
                match self.target.turn.messages.get(index) {
                    // It may be an earlier send, with other words in it.
                    Some(&found) if self.has_stray => {
                        return frontend.edit(services.place, &self.target.voice, found, post).await;
                    }
                    Some(_) => return Ok(()),
                    None => self.has_stray = true,
                }
            }
            attempt += 1;
            if attempt == ATTEMPTS {
                return Err(error);
            }
        }
    }

    async fn delete_from(&mut self, services: &Services, index: usize) -> Result<(), FrontendError> {
        self.written.truncate(index);
        let turn = &mut self.target.turn;
        while let Some(&message) = turn.messages.get(index..).and_then(<[_]>::last) {
            match services.app.frontend.delete(services.place, message).await {
                Ok(()) | Err(FrontendError::MessageGone) => {}
                Err(FrontendError::Forbidden) => self.left_behind = true,
                Err(error) => return Err(error),
            }
            turn.after = turn.after.max(message.id);
            turn.messages.pop();
        }
        Ok(())
    }
}
