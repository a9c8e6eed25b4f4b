//! A turn's look-up, and the searches that people type.

use std::sync::Arc;

use super::Library;
use super::collections::Loaded;
use crate::app::Result;
use crate::app::blocking::off_thread;
use crate::app::ledger::Payer;
use crate::domain::{Collection, MessageId, PassageId, Place, Reader, ServerId, Source, UserId};
use crate::engine::prompt::Knowledge;
use crate::engine::search::{self, Meaning, Question, Searchable};

/// As many passages of the greatest length as fit in their share of the default budget.
const PASSAGES_PER_TURN: usize = 5;

/// What a turn wants to know.
pub struct LookUp {
    pub question: Question,
    /// Who pays for the question's vector.
    pub member: UserId,
    /// Who speaks, and where. `None` leaves the library out.
    pub reader: Option<Reader>,
    /// Lines before this one may be recalled. `None` recalls nothing.
    pub lines_before: Option<MessageId>,
}

pub struct Found {
    pub source: Source,
    pub score: f32,
}

impl Library {
    pub async fn look_up(self: &Arc<Self>, place: Place, payer: &Payer, look_up: LookUp) -> Result<Knowledge> {
        let LookUp { question, reader, lines_before, .. } = look_up;
        let known = match reader {
            Some(reader) => self.known(place.server, |loaded| loaded.record.scope.admits(&reader)).await?,
            None => Vec::new(),
        };
        let books = known.iter().filter_map(|loaded| loaded.book.clone()).collect();
        let documents: Vec<_> = known.into_iter().filter(|loaded| loaded.book.is_none()).collect();
        let has_documents = !documents.is_empty();

        let is_searched = has_documents && !question.is_small_talk();
        let wants_meaning = !question.is_small_talk() && (lines_before.is_some() || has_vectors(&documents));
        let meaning = self.meaning(payer, &question, wants_meaning).await;
        let lines = match lines_before {
            Some(end) => self.recall(place.hub, end, &question, meaning.clone()).await?,
            None => Vec::new(),
        };
        let found =
            if is_searched { self.best(documents, &question, meaning, PASSAGES_PER_TURN).await? } else { Vec::new() };
        let passages = found.into_iter().map(|found| found.source).collect();
        Ok(Knowledge { question: Some(question), lines, passages, books, has_documents })
    }

    /// Best first, with the entries of world books. The operator is no member, and no scope hides anything from them.
    pub async fn search(
        self: &Arc<Self>,
        server: ServerId,
        member: Option<(UserId, &Reader)>,
        query: &str,
        most: usize,
    ) -> Result<Vec<Found>> {
        let documents =
            self.known(server, |loaded| member.is_none_or(|(_, it)| loaded.record.scope.admits(it))).await?;
        let (question, payer) = (Question::of_search(query), self.payer(server, member.map(|(id, _)| id)).await?);
        let meaning = self.meaning(&payer, &question, has_vectors(&documents) && !query.trim().is_empty()).await;
        self.best(documents, &question, meaning, most).await
    }

    async fn known(self: &Arc<Self>, server: ServerId, admits: impl Fn(&Loaded) -> bool) -> Result<Vec<Arc<Loaded>>> {
        let operators = self.documents(Collection::Operator).await?;
        let own = if server == ServerId::OPERATOR {
            Arc::default()
        } else {
            self.documents(Collection::Server(server)).await?
        };
        Ok(own.iter().chain(operators.iter()).filter(|loaded| admits(loaded)).cloned().collect())
    }

    async fn meaning(&self, payer: &Payer, question: &Question, is_wanted: bool) -> Option<Arc<Meaning>> {
        self.embedding.as_ref().filter(|_| is_wanted)?.of_question(payer, question.text()).await.map(Arc::new)
    }

    async fn best(
        &self,
        documents: Vec<Arc<Loaded>>,
        question: &Question,
        meaning: Option<Arc<Meaning>>,
        most: usize,
    ) -> Result<Vec<Found>> {
        let question = question.clone();
        let best: Vec<_> = off_thread(move || {
            let vectors: Vec<_> = documents.iter().map(|loaded| loaded.vectors.read_recursive()).collect();
            let searchable =
                documents.iter().zip(&vectors).map(|(it, vectors)| Searchable { words: &it.words, vectors });
            let best = search::best_passages(&searchable.collect::<Vec<_>>(), &question, meaning.as_deref(), most);
            let id = |document: usize, passage: usize| {
                Some(PassageId { document: documents[document].record.id, number: passage.try_into().ok()? })
            };
            best.into_iter().filter_map(|found| Some((id(found.document, found.passage)?, found.score))).collect()
        })
        .await;
        let sources = self.store.sources(&best.iter().map(|&(id, _)| id).collect::<Vec<_>>()).await?;
        let score_of = |source: &Source| Some(best.iter().find(|(id, _)| *id == source.id)?.1);
        Ok(sources.into_iter().filter_map(|source| Some(Found { score: score_of(&source)?, source })).collect())
    }
}

fn has_vectors(documents: &[Arc<Loaded>]) -> bool {
    documents.iter().any(|loaded| !loaded.vectors.read_recursive().is_empty())
}
