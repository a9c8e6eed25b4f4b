//! What happens in a hub is written as a list of changes, all or none.
//!
//! A commit costs more than the statements in it, so the lists that come while the database is busy share the next
//! transaction. A list that finds the database free is written at once, and never delayed to collect more.

use std::sync::Arc;

use parking_lot::Mutex;
use sqlx::{AnyConnection, Connection};
use tokio::sync::oneshot;

use super::hubs::HubRecord;
use super::lines::Selection;
use super::statement::{Statement, commit_in_one_call};
use super::{Result, Store, erasures, hubs, lines, recall, servers, turns};
use crate::domain::{Line, MessageId, Place, Scene, Summary, TeamKind, Turn, UserId};

/// Each different script takes a place in the cache of prepared statements, so only short lists are sent as a script.
const MOST_IN_ONE_CALL: usize = 6;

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
    statements: Vec<Statement>,
    /// Dropped if the transaction fails on another hub's account.
    outcome: oneshot::Sender<Result<()>>,
}

impl Store {
    /// Returns once the changes are committed.
    pub async fn apply(&self, place: Place, changes: &[Change]) -> Result<()> {
        let (outcome, told) = oneshot::channel();
        if self.waiting.join(Submission { statements: statements(place, changes)?, outcome }) {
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
        let db = self.pool.acquire().await;
        // Taken only now, to include all that came while the database was busy.
        let (lists, mut outcomes): (Vec<_>, Vec<_>) =
            self.waiting.take().into_iter().map(|it| (it.statements, it.outcome)).unzip();
        let mut blamed = 0;
        let committed = async {
            let mut db = db?;
            self.commit_lists(&mut db, lists, &mut blamed).await.map(|()| db)
        };
        match committed.await {
            Ok(db) => {
                for outcome in outcomes {
                    drop(outcome.send(Ok(())));
                }
                // Lets the waiting hubs run first. The pool checks a connection that comes back, which takes time.
                tokio::task::yield_now().await;
                drop(db);
                self.checkpoint_if_due().await;
            }
            Err(error) => drop(outcomes.swap_remove(blamed).send(Err(error))),
        }
    }

    /// Writes them in one transaction. After a failure, `blamed` is the index of the list that was being written.
    async fn commit_lists(
        &self,
        db: &mut AnyConnection,
        mut lists: Vec<Vec<Statement>>,
        blamed: &mut usize,
    ) -> Result<()> {
        if self.is_sqlite() && matches!(lists.as_slice(), [only] if only.len() <= MOST_IN_ONE_CALL) {
            return commit_in_one_call(db, lists.remove(0)).await;
        }
        let mut transaction = db.begin().await?;
        for (index, list) in lists.into_iter().enumerate() {
            *blamed = index;
            execute_all(&mut transaction, list).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn commit_alone(&self, place: Place, changes: &[Change]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        execute_all(&mut transaction, statements(place, changes)?).await?;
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

async fn execute_all(db: &mut AnyConnection, statements: Vec<Statement>) -> Result<()> {
    for statement in statements {
        statement.execute(db).await?;
    }
    Ok(())
}

fn statements(place: Place, changes: &[Change]) -> Result<Vec<Statement>> {
    let (hub, mut all) = (place.hub, Vec::new());
    for change in changes {
        match change {
            Change::Hub(record) => all.push(hubs::save(place, record)),
            Change::Line(line) => all.extend(lines::save(hub, line)?),
            Change::Erase(selection) => all.extend(lines::erase(hub, *selection)),
            Change::EraseTurns(selection) => all.push(turns::erase(hub, *selection)),
            Change::EraseToolRecords(line, owner) => all.extend(turns::erase_tool_records(hub, *line, *owner)),
            Change::ErasureDone(member) => all.push(erasures::note_done(hub, *member)),
            Change::Scene(scene) => all.push(servers::save_scene(place, scene)?),
            Change::Index(terms) => all.extend(recall::index(hub, terms)),
            Change::Summary(summary) => all.push(hubs::save_summary(hub, summary)),
            Change::Turn(turn) => all.push(turns::save(hub, turn)?),
            Change::Progress(turn) => all.push(turns::note_progress(hub, turn)?),
            Change::Team(team) => all.push(hubs::save_team(hub, team.as_ref())),
            Change::ForgetHub => all.extend(hubs::forget(place)),
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use sqlx::Executor;

    use super::*;
    use crate::domain::{HubId, ServerId, Speaker};
    use crate::store::testing::on_both_databases;

    on_both_databases!(a_failing_list_leaves_no_trace_and_fails_no_other);
    on_both_databases!(a_list_that_fails_alone_leaves_no_trace_and_no_open_transaction);

    async fn a_list_that_fails_alone_leaves_no_trace_and_no_open_transaction(store: Store) {
        store.pool.execute("DROP TABLE roleplays").await.unwrap();
        let place = Place { server: ServerId(1), hub: HubId(1) };
        let line = |id| Change::Line(Line::new(MessageId(id), Speaker::Person, "Alice", "hello"));
        assert!(store.apply(place, &[line(1), Change::Team(None)]).await.is_err());
        store.apply(place, &[line(2), line(3)]).await.unwrap();
        let lines = store.lines(place.hub, MessageId(0), MessageId::LAST, 9).await.unwrap();
        assert_eq!(lines.iter().map(|line| line.id.0).collect::<Vec<_>>(), [2, 3]);
    }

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
