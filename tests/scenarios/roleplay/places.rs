//! Where a run takes place, and what happens when that place closes.

use super::*;
use crate::support::discord::Overwrite;
use crate::support::{ChannelKind, Fault, Permissions, Route};

async fn runs_in_place(s: &Scenario, room: &Room) {
    s.queue_rounds(1..=1);
    s.queue_ending();
    s.alice.at(room).runs(ROSE_NIGHT).answer().await.saying("right here");
    room.closing().await;
    assert!(room.spoken().ends_with(&one_round()));
}

#[tokio::test]
async fn a_private_run_gets_a_private_thread_or_none() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    let command = format!("{ROSE_NIGHT} private:true");
    let thread = opens(&s.alice, &command).await;
    thread.closing().await;
    assert_eq!((thread.kind(), thread.thread().members), (ChannelKind::PrivateThread, [BOT, s.alice.id].into()));
    assert!(s.room.messages().is_empty());

    s.room.deny(Permissions::CREATE_PRIVATE_THREADS);
    s.alice.runs(&command).answer().await.saying("No private thread can be made");
    s.end().await;
}

#[tokio::test]
async fn in_a_thread_a_forum_post_and_a_voice_chat_it_runs_in_place() {
    let s = Scenario::start().await;
    let forum = s.server.channel("ideas", ChannelKind::Forum);
    let post = s.alice.posts(&forum, "Summer", "Any ideas?");
    for room in [s.alice.starts_thread("aside"), post, s.server.channel("lounge", ChannelKind::Voice)] {
        runs_in_place(&s, &room).await;
    }
    s.end().await;
}

#[tokio::test]
async fn without_the_permission_it_runs_in_place_and_gives_the_hub_its_cast_back() {
    let s = Scenario::start().await;
    s.room.deny(Permissions::CREATE_PUBLIC_THREADS);
    s.bob.says("The shop is on Peony Street.");
    runs_in_place(&s, &s.room).await;
    let cast = s.alice.runs("/cast").answer().await.saying("Haotian");
    assert!(!cast.text.contains("Marketer"));
    s.model.queue("A fine plan.");
    s.alice.says("That was quick.");
    s.bob.says("@Lingfeng what do you think?");
    s.room.hears("Lingfeng").await;
    let prompt = s.last_prompt_for("Lingfeng");
    assert!(prompt.contains("Peony Street") && prompt.contains("a rose for every guest"));
    s.end().await;
}

#[tokio::test]
async fn it_does_not_start_where_something_runs_or_for_a_member_who_may_not_make_threads() {
    let s = Scenario::start().await;
    let (thread, _gate) = s.rose_night_midway().await;
    s.bob.at(&thread).runs(ROSE_NIGHT).answer().await.saying("already running here");
    s.room.overwrite(s.bob.id, Overwrite { deny: Permissions::CREATE_PUBLIC_THREADS, ..Overwrite::default() });
    s.bob.runs(ROSE_NIGHT).answer().await.saying("you need permission");
    s.alice.at(&thread).runs("/stop").answer().await;
    thread.closing().await;
    s.end().await;
}

#[tokio::test]
async fn a_failed_start_leaves_no_empty_thread_open() {
    let s = Scenario::start().await;
    s.discord.fail_next(Route::AddThreadMember, Fault::Refused(403, 50_001));
    s.alice.runs(&format!("{ROSE_NIGHT} private:true")).answer().await;
    let abandoned = s.room.new_thread().await;
    assert!(abandoned.thread().archived);

    s.discord.fail_next(Route::CreateThread, Fault::LostResponse);
    s.discord.fail_next(Route::AddThreadMember, Fault::Refused(403, 50_001));
    s.queue_rounds(1..=1);
    s.queue_ending();
    opens(&s.alice, ROSE_NIGHT).await.closing().await;
    assert_eq!(s.discord.requests_to(Route::CreateThread).len(), 2);
    s.end().await;
}

#[tokio::test]
async fn a_thread_archived_midway_is_reopened() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    thread.archive();
    s.queue_ending();
    gate.release();
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

/// Locks the thread while the AI user thinks about the first instruction, which then cannot be posted.
async fn held_by_a_lock(s: &Scenario) -> Room {
    let gate = Gate::new();
    s.model.queue(Reply::text(instruction(1)).held(&gate));
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    s.prompt_number(0).await;
    thread.lock();
    s.has_heard(&thread).await;
    gate.release();
    let is_held = async {
        while s.database.places_holding(r#""held":true"#).await.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    patiently("the run to be held", is_held).await;
    assert!(thread.spoken().is_empty() && s.model.requests().len() == 1);
    s.queue_rounds(1..=1);
    s.queue_ending();
    thread
}

#[tokio::test]
async fn a_locked_thread_holds_the_run_until_it_is_unlocked() {
    let s = Scenario::start().await;
    let thread = held_by_a_lock(&s).await;
    thread.reopen();
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

#[tokio::test]
async fn a_held_run_does_not_go_on_under_a_channel_that_was_denied_meanwhile() {
    let s = Scenario::start().await;
    let thread = held_by_a_lock(&s).await;
    s.admin.runs(&format!("/teahouse channels deny:{}", s.room.id)).answer().await;
    thread.reopen();
    thread.skip();
    thread.stays_quiet().await;
    assert_eq!(s.model.requests().len(), 1);

    s.admin.runs(&format!("/teahouse channels allow:{}", s.room.id)).answer().await;
    thread.lock();
    thread.reopen();
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

#[tokio::test]
async fn a_thread_unlocked_while_the_bot_was_away_goes_on_too() {
    let mut s = Scenario::start().await;
    let thread = held_by_a_lock(&s).await;
    s.terminate().await;
    thread.reopen();
    s.launch().await;
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

#[tokio::test]
async fn a_thread_deleted_midway_ends_the_call_and_the_run() {
    let s = Scenario::start().await;
    let (thread, _gate) = s.rose_night_midway().await;
    thread.delete();
    patiently("the call to be dropped", s.prompt_number(1).await.ended()).await;
    // It waits for every hub that is awake.
    s.bob.runs("/privacy forget").answer().await;
    assert!(s.database.places_holding("rose night").await.is_empty());
    s.end().await;
}
