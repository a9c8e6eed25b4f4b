use super::testing::on_both_databases;
use super::*;
use crate::domain::LineMatch;
use crate::domain::{
    Cause, HubId, Line, MessageId, Outcome, PersonaId, Place, Posted, Privacy, Purpose, Quote, Scene, ServerId,
    Speaker, Summary, Timestamp, Turn, TurnRequest, TurnState, Usage, UserId,
};

on_both_databases!(
    lines_come_back_as_they_were_saved,
    erasing_a_line_takes_every_trace_of_its_words,
    erasing_a_member_leaves_the_others,
    recall_ranks_by_rare_terms_and_stays_in_its_hub,
    a_late_note_does_not_reopen_a_turn,
    spending_adds_up_by_day_server_and_member,
    a_left_server_loses_its_lines_at_once_and_the_rest_later,
);

const PLACE: Place = Place { server: ServerId(7), hub: HubId(8) };
const ALICE: UserId = UserId(1);
const BOB: UserId = UserId(2);

fn line(id: u64, owner: UserId, text: &str) -> Line {
    Line { owner: Some(owner), ..Line::new(MessageId(id), Speaker::Person, "somebody", text) }
}

fn quoting(quoted: &Line, line: Line) -> Line {
    let quote = Quote { of: quoted.id, owner: quoted.owner, name: quoted.name.clone(), text: quoted.text.clone() };
    Line { quote: Some(quote), ..line }
}

async fn save_indexed(store: &Store, place: Place, lines: &[Line]) {
    let terms = lines.iter().map(|line| (line.id, words(&line.text))).collect();
    let hub = Change::Hub(HubRecord { mark: HubMark::default(), state: "{}".into() });
    let changes: Vec<_> = lines.iter().cloned().map(Change::Line).chain([Change::Index(terms), hub]).collect();
    store.apply(place, &changes).await.unwrap();
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

async fn all_lines(store: &Store) -> Vec<Line> {
    store.lines(PLACE.hub, MessageId(0), MessageId::LAST, 100).await.unwrap()
}

async fn recalled(store: &Store, question: &str) -> Vec<u64> {
    matches(store, question, MessageId::LAST).await.iter().map(|found| found.line.0).collect()
}

async fn matches(store: &Store, question: &str, end: MessageId) -> Vec<LineMatch> {
    let search = LineSearch { terms: &words(question), end, common: 48, floor: 10, limit: 3 };
    store.match_lines(PLACE.hub, &search).await.unwrap().into_iter().map(|(found, _)| found).collect()
}

async fn lines_come_back_as_they_were_saved(store: Store) {
    let question = line(1 << 60, ALICE, "'; DROP TABLE lines; -- 凌风 $1");
    let answer = Line {
        speaker: Speaker::Persona(PersonaId::of_file("lingfeng")),
        messages: [1, 2].map(|part| Posted { id: MessageId((1 << 60) + part), via: Some(9) }).into(),
        edited: Some(Timestamp::from_millis(1_800_000_000_000)),
        withheld: true,
        ..quoting(&question, line((1 << 60) + 1, ALICE, "long"))
    };
    let bot = Line::new(MessageId(3), Speaker::Bot, "bot", "a\0b");
    let changes = [&answer, &question, &bot].map(|line| Change::Line(line.clone()));
    store.apply(PLACE, &changes).await.unwrap();

    assert_eq!(all_lines(&store).await, [Line { text: "ab".into(), ..bot }, question, answer.clone()]);
    assert_eq!(store.line(PLACE.hub, answer.messages[1].id).await.unwrap(), Some(answer));
    assert_eq!(store.line(HubId(99), MessageId(3)).await.unwrap(), None);
}

async fn erasing_a_line_takes_every_trace_of_its_words(store: Store) {
    let secret = line(1, ALICE, "jade seal");
    save_indexed(&store, PLACE, &[secret.clone(), quoting(&secret, line(2, BOB, "really")), line(9, BOB, "later")])
        .await;
    let summary = Summary { text: "the jade seal".into(), before: MessageId(3) };
    store
        .apply(PLACE, &[Change::Summary(summary.clone()), Change::Erase(Selection::line(MessageId(9)))])
        .await
        .unwrap();
    assert_eq!(store.summary(PLACE.hub).await.unwrap(), summary, "it never covered the later line");

    store
        .apply(PLACE, &[Change::Erase(Selection::line(secret.id)), Change::Line(line(1, ALICE, "edited"))])
        .await
        .unwrap();
    assert_eq!(all_lines(&store).await, [line(1, ALICE, "edited"), line(2, BOB, "really")]);
    assert_eq!(store.summary(PLACE.hub).await.unwrap(), Summary::default());
    assert_eq!(recalled(&store, "jade").await, [0; 0]);
}

async fn erasing_a_member_leaves_the_others(store: Store) {
    let unstored = line(1, ALICE, "older than the hub");
    save_indexed(&store, PLACE, &[quoting(&unstored, line(2, BOB, "bob")), line(3, ALICE, "alice")]).await;
    assert_eq!(store.traces_of(PLACE.server, ALICE).await.unwrap(), [(PLACE.hub, 2)]);

    store.apply(PLACE, &[Change::Erase(Selection::owned_by(ALICE))]).await.unwrap();
    assert_eq!(all_lines(&store).await, [line(2, BOB, "bob")]);
    assert_eq!(store.traces_of(PLACE.server, ALICE).await.unwrap(), []);
}

async fn recall_ranks_by_rare_terms_and_stays_in_its_hub(store: Store) {
    let mut lines = vec![line(1, ALICE, "tea cat mochi"), line(2, ALICE, "tea cat"), line(3, BOB, "tea cat")];
    lines.extend((10..90).map(|id| line(id, BOB, "tea again")));
    save_indexed(&store, PLACE, &lines).await;
    save_indexed(&store, Place { hub: HubId(99), ..PLACE }, &[line(4, BOB, "mochi elsewhere")]).await;

    assert_eq!(recalled(&store, "tea mochi cat").await, [1, 3, 2]);
    assert_eq!(recalled(&store, "tea elsewhere").await, [0; 0]);
    // Lines still in the prompt are neither found nor make a term common.
    let first = LineMatch { line: MessageId(1), score: 1.0, previous: None, next: Some(MessageId(2)) };
    assert_eq!(matches(&store, "tea mochi", MessageId(3)).await[0], first);
    assert_eq!(matches(&store, "tea", MessageId(2)).await, [LineMatch { next: None, ..first }]);
    assert_eq!(store.recalled_lines(PLACE.hub, &[MessageId(1), MessageId(4)]).await.unwrap(), lines[..1]);
}

async fn a_late_note_does_not_reopen_a_turn(store: Store) {
    let mut turn = Turn::new(
        TurnRequest::new(PersonaId::of_file("boyu"), MessageId(1), Cause::Mention, ALICE),
        TurnState::Sending,
    );
    store.apply(PLACE, &[Change::Turn(turn.clone())]).await.unwrap();
    turn.state = TurnState::Shown;
    turn.messages.push(Posted { id: MessageId(2), via: None });
    store.note_progress(PLACE, &turn).await.unwrap();
    assert_eq!(store.unfinished_turns(PLACE.hub).await.unwrap(), [turn.clone()]);

    let done = Turn { state: TurnState::Done(Outcome::Answered), ..turn.clone() };
    store.apply(PLACE, &[Change::Turn(done.clone())]).await.unwrap();
    store.note_progress(PLACE, &turn).await.unwrap();
    assert_eq!(store.unfinished_turns(PLACE.hub).await.unwrap(), []);
    assert_eq!(store.turn_behind(PLACE.hub, MessageId(2)).await.unwrap(), Some(done.clone()));
    assert_eq!(store.turns_called_by(PLACE.hub, MessageId(1)).await.unwrap(), [done]);
}

async fn spending_adds_up_by_day_server_and_member(store: Store) {
    let expense = |day, server, member| Expense {
        day,
        server: ServerId(server),
        member,
        purpose: Purpose::Persona(PersonaId::of_file("boyu")),
        model: "qwen-max".into(),
        usage: Usage { input: 100, cached: 60, output: 10 },
        estimated: false,
        cost: Some(0.25),
    };
    let expenses = [
        expense(5, 7, Some(ALICE)),
        expense(5, 7, Some(ALICE)),
        expense(5, 7, None),
        expense(5, 8, None),
        expense(4, 7, Some(BOB)),
    ];
    store.add_expenses(&expenses).await.unwrap();

    assert_eq!(store.tokens_spent(5).await.unwrap(), 440);
    assert_eq!(store.tokens_spent(6).await.unwrap(), 0);
    assert_eq!(store.tokens_spent_in(ServerId(7), 5).await.unwrap(), [(None, 330), (Some(ALICE), 220)].into());
    assert_eq!(store.tokens_by_day(ServerId(7), 4).await.unwrap(), [(4, 110), (5, 330)].into());
    let [tally] = store.tallies(Some(ServerId(7)), 5).await.unwrap().try_into().unwrap();
    assert_eq!((tally.calls, tally.usage.cached, tally.cost_millionths), (3, 180, 750_000));
    store.purge_member_spending(5).await.unwrap();
    assert_eq!(store.tokens_spent_in(ServerId(7), 4).await.unwrap(), [(None, 110)].into());
}

async fn a_left_server_loses_its_lines_at_once_and_the_rest_later(store: Store) {
    let scene = Scene { setting: "a teahouse".into(), ..Scene::default() };
    store.enter_server(PLACE.server).await.unwrap();
    store.apply(PLACE, &[Change::Scene(scene.clone().into())]).await.unwrap();
    store.save_privacy(PLACE.server, ALICE, Privacy { opted_out: true, ..Privacy::default() }).await.unwrap();
    save_indexed(&store, PLACE, &[line(1, BOB, "hello")]).await;
    assert_eq!(store.servers().await.unwrap(), [PLACE.server]);

    store.leave_server(PLACE.server, Timestamp::from_millis(100)).await.unwrap();
    store.purge_servers(Timestamp::from_millis(100)).await.unwrap();
    assert_eq!((all_lines(&store).await, store.hub(PLACE).await.unwrap()), (vec![], None));
    assert_eq!(store.servers().await.unwrap(), []);
    assert_eq!(store.scenes(PLACE.server).await.unwrap(), [(PLACE.hub, scene)].into());

    store.purge_servers(Timestamp::from_millis(101)).await.unwrap();
    assert_eq!(store.scenes(PLACE.server).await.unwrap(), [].into());
    assert_eq!(store.members(PLACE.server).await.unwrap().0, [].into());
}
