//! What happens in a hub is written as a list of changes, all or none.
//!
//! A commit costs more than the statements in it, so the lists that come while the database is busy share the next
//! transaction. A list that finds the database free is written at once, and never delayed to collect more.

use std::sync::Arc;

use parking_lot::Mutex;
use sqlx::AnyConnection;
use tokio::sync::oneshot;

use super::hubs::HubRecord;
use super::lines::Selection;
use super::{Result, Store, erasures, hubs, lines, recall, servers, turns};
use crate::domain::{Line, MessageId, Place, Scene, Summary, TeamKind, Turn, UserId};

#[derive(Clone, Debug)]
pub enum Change {
    Hub(HubRecord),
    /// Adds the line, or replaces the one with its id.
    Line(Line),
    /// Removes lines with every trace of their words: terms, quotes of them, and a summary that covered them.
    Erase(Selection),
    /// Removes the records of the turns that these lines called.
    EraseTurns(Selection),
    /// Removes the calls and the small print of the finished turns that may have answered this member's line.
    EraseToolRecords(MessageId, Option<UserId>),
    /// Notes that this member's `/privacy forget` has been carried out here.
    ErasureDone(UserId),
    /// Makes lines findable by these terms.
    Index(Vec<(MessageId, Vec<String>)>),
    Summary(Summary),
    Scene(Arc<Scene>),
    Turn(Turn),
    /// How far a running turn has got. It changes nothing once the turn has ended.
    Progress(Turn),
    /// The state of a roleplay or a panel as JSON, or `None` to remove it.
    Team(Option<(TeamKind, String)>),
    /// Removes the hub with all that was said in it. Its scene stays.
    ForgetHub,
}

/// The lists that the next transaction will write. Each hub waits for its own, which bounds them.
#[derive(Clone, Default)]
pub(super) struct Waiting(Arc<Mutex<Vec<Submission>>>);

struct Submission {
    place: Place,
    changes: Vec<Change>,
    /// Dropped if the transaction fails on another hub's account.
    outcome: oneshot::Sender<Result<()>>,
}

impl Store {
    /// Returns once the changes are committed.
    pub async fn apply(&self, place: Place, changes: &[Change]) -> Result<()> {
        let (outcome, told) = oneshot::channel();
        if self.waiting.join(Submission { place, changes: changes.to_vec(), outcome }) {
            // A task of its own, so that the others are not stranded if this caller is cancelled.
            tokio::spawn(self.clone().commit_waiting());
        }
        match told.await {
            Ok(outcome) => outcome,
            // Boxed, because it is rare, and would otherwise be part of every hub's future.
            Err(_) => Box::pin(self.commit_alone(place, changes)).await,
        }
    }

    async fn commit_waiting(self) {
        let begun = self.pool.begin().await;
        // Taken only now, to include all that came while the database was busy.
        let mut group = self.waiting.take();
        let mut blamed = 0;
        let committed = async {
            let mut transaction = begun?;
            for (index, submission) in group.iter().enumerate() {
                blamed = index;
                write_all(&mut transaction, submission.place, &submission.changes).await?;
            }
            Ok(transaction.commit().await?)
        };
        match committed.await {
            Ok(()) => {
                for submission in group {
                    drop(submission.outcome.send(Ok(())));
                }
                self.checkpoint_if_due().await;
            }
            Err(error) => drop(group.swap_remove(blamed).outcome.send(Err(error))),
        }
    }

    async fn commit_alone(&self, place: Place, changes: &[Change]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        write_all(&mut transaction, place, changes).await?;
        Ok(transaction.commit().await?)
    }
}

impl Waiting {
    /// Whether it is the first of its group.
    fn join(&self, submission: Submission) -> bool {
        let mut group = self.0.lock();
        group.push(submission);
        group.len() == 1
    }

    fn take(&self) -> Vec<Submission> {
        std::mem::take(&mut self.0.lock())
    }
}

async fn write_all(db: &mut AnyConnection, place: Place, changes: &[Change]) -> Result<()> {
    for change in changes {
        change.write(db, place).await?;
    }
    Ok(())
}

impl Change {
    async fn write(&self, db: &mut AnyConnection, place: Place) -> Result<()> {
        match self {
            Self::Hub(record) => hubs::save(db, place, record).await,
            Self::Line(line) => lines::save(db, place.hub, line).await,
            Self::Erase(selection) => lines::erase(db, place.hub, *selection).await,
            Self::EraseTurns(selection) => turns::erase(db, place.hub, *selection).await,
            Self::EraseToolRecords(line, owner) => turns::erase_tool_records(db, place.hub, *line, *owner).await,
            Self::ErasureDone(member) => erasures::note_done(db, place.hub, *member).await,
            Self::Scene(scene) => servers::save_scene(db, place, scene).await,
            Self::Index(terms) => recall::index(db, place.hub, terms).await,
            Self::Summary(summary) => hubs::save_summary(db, place.hub, summary).await,
            Self::Turn(turn) => turns::save(db, place.hub, turn).await,
            Self::Progress(turn) => turns::note_progress(db, place.hub, turn).await,
            Self::Team(team) => hubs::save_team(db, place.hub, team.as_ref()).await,
            Self::ForgetHub => hubs::forget(db, place).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use sqlx::Executor;

    use super::*;
    use crate::domain::{HubId, ServerId, Speaker};
    use crate::store::testing::on_both_databases;

    on_both_databases!(a_failing_list_leaves_no_trace_and_fails_no_other);

    async fn a_failing_list_leaves_no_trace_and_fails_no_other(store: Store) {
        store.pool.execute("DROP TABLE roleplays").await.unwrap();
        let line = Change::Line(Line::new(MessageId(1), Speaker::Person, "Alice", "hello"));
        let lists = [vec![line.clone()], vec![line.clone(), Change::Team(None)], vec![line]];
        let place = |hub| Place { server: ServerId(1), hub: HubId(hub) };

        let outcomes = join_all((1..).zip(&lists).map(|(hub, changes)| store.apply(place(hub), changes))).await;
        for ((hub, outcome), is_sound) in (1..).zip(outcomes).zip([true, false, true]) {
            assert_eq!(outcome.is_ok(), is_sound);
            assert_eq!(store.line(HubId(hub), MessageId(1)).await.unwrap().is_some(), is_sound);
        }
    }
}
