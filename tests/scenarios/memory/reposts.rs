//! PluralKit and Tupperbox.

use super::*;
use crate::support::{EventFault, Gate, Reposter};

const LATE: EventFault = EventFault::Late(Duration::from_millis(200));
const LATER: EventFault = EventFault::Late(Duration::from_millis(400));

/// Alice asks as Kit, with the events of her message, its copy and its deletion held back as given.
async fn counts_once(reposter: Reposter, late: [Option<EventFault>; 3]) {
    let (s, gate) = (small_room().await, Gate::new());
    exchange(&s, &s.bob, "@Boyu hello").await;
    s.room.privacy_notice().await;
    let held = gate.clone();
    s.model.respond(move |request| agrees(request).held(&held));
    let delay = |event, fault: Option<_>| fault.into_iter().for_each(|fault| s.discord.spoil_next_event(event, fault));
    delay("MESSAGE_CREATE", late[0]);
    let original = s.alice.says("k: @Lingfeng whose turn is it?");
    delay("MESSAGE_CREATE", late[1]);
    let copy = s.alice.copied_by(reposter, "Kit", "@Lingfeng whose turn is it?");
    delay("MESSAGE_DELETE", late[2]);
    s.alice.deletes(&original);
    patiently("Kit's question", s.model.request_where(|it| it.last().contains("Kit: @Lingfeng whose"))).await;
    gate.release();
    s.room.hears("Lingfeng").await;
    s.room.stays_quiet().await;

    let prompt = prompt_for(&s, &s.bob, "@Boyu well?").await;
    assert!(prompt.matches("whose turn is it?").count() == 1 && !prompt.contains("Alice"), "{prompt}");
    s.bob.uses_menu("Why?", &copy).answer().await.saying("They answered");
    s.alice.runs("/privacy forget").answer().await;
    assert_eq!(s.database.places_holding("whose turn").await, [""; 0]);
    s.end().await;
}

#[tokio::test]
async fn a_repost_counts_once_under_its_new_name_and_as_its_author() {
    counts_once(Reposter::PluralKit, [None, None, None]).await;
}

#[tokio::test]
async fn the_deletion_may_come_before_the_repost() {
    counts_once(Reposter::Tupperbox, [None, Some(LATE), None]).await;
}

#[tokio::test]
async fn the_repost_may_come_before_the_original() {
    counts_once(Reposter::PluralKit, [Some(LATE), None, Some(LATER)]).await;
}

#[tokio::test]
async fn the_original_may_come_last() {
    counts_once(Reposter::PluralKit, [Some(LATE), None, None]).await;
    counts_once(Reposter::PluralKit, [Some(LATER), Some(LATE), None]).await;
}

#[tokio::test]
async fn the_deletion_may_come_first() {
    counts_once(Reposter::Tupperbox, [Some(LATE), Some(LATER), None]).await;
}

#[tokio::test]
async fn a_repost_can_open_a_hub_and_its_deletion_is_the_lines() {
    let mut s = small_room().await;
    let copy = s.alice.reposted_by(Reposter::PluralKit, "Kit", &format!("@Lingfeng {TELLING}"));
    s.room.hears("Lingfeng").await;
    s.restart().await;
    assert!(prompt_for(&s, &s.bob, ASKING).await.contains(&format!("Kit: @Lingfeng {TELLING}")));
    let since = s.model.requests().len();
    s.admin.deletes(&copy);
    stays_forgotten(&mut s, since).await;
    s.end().await;
}

#[tokio::test]
async fn a_repost_of_an_opted_out_or_unknown_author_is_not_stored() {
    let mut s = small_room().await;
    exchange(&s, &s.bob, "@Boyu hello").await;
    s.alice.runs("/privacy optout").answer().await;
    let copy = s.alice.reposted_by(Reposter::PluralKit, "Kit", TELLING);
    s.bob.replies(&copy, "Really?");
    s.admin.copied_by(Reposter::Tupperbox, "Nix", "I heard saffron too.");
    s.bob.reposted_by(Reposter::Tupperbox, "Rue", "Rue is here.");
    stays_forgotten(&mut s, 0).await;
    assert!(last_turn(&s).text().contains("Rue: Rue is here.") && !last_turn(&s).text().contains("Kit"));
    s.end().await;
}

/// What Lingfeng is finally asked, when Tupperbox turns Alice's message into these.
async fn asked_through_tupperbox(typed: &str, copies: &[(&str, &str)]) -> String {
    let (s, gate) = (small_room().await, Gate::new());
    exchange(&s, &s.bob, "@Boyu hello").await;
    let held = gate.clone();
    s.model.respond(move |request| agrees(request).held(&held));
    let original = s.alice.says(typed);
    for (name, text) in copies {
        s.alice.copied_by(Reposter::Tupperbox, name, text);
    }
    s.alice.deletes(&original);
    s.has_heard(&s.room).await;
    gate.release();
    s.room.hears("Lingfeng").await;
    let asked = last_turn(&s).last().to_owned();
    s.end().await;
    asked
}

#[tokio::test]
async fn a_message_that_becomes_several_reposts_keeps_all_its_words() {
    let copies = [("Kit", "Good evening."), ("Rue", "@Lingfeng whose turn is it?")];
    let asked = asked_through_tupperbox("k: Good evening.\nr: @Lingfeng whose turn is it?", &copies).await;
    assert!(asked.contains("Good evening.") && asked.contains("whose turn is it?"), "{asked}");
}

#[tokio::test]
async fn a_repost_with_dice_rolled_in_it_is_still_answered() {
    let copies = [("Kit", "@Lingfeng I strike for `17` points")];
    let asked = asked_through_tupperbox("k: @Lingfeng I strike for {{1d20}} points", &copies).await;
    assert!(asked.contains("Kit: @Lingfeng I strike for `17` points"), "{asked}");
}
