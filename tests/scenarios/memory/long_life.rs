//! The summary, recall, and how much of each prompt a provider can serve from its cache.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::json;

use super::*;
use crate::support::Gate;

const RECALL_HEADING: &str = "[Said long ago";
const DATE_HEADING: &str = "[Real-world date";

/// Parts of all the text that was sent for turns, in thousandths.
#[derive(Debug, Default)]
struct Shares {
    /// The opening of the same persona's previous request, which a provider can serve from its cache.
    repeated: usize,
    /// Lines that this persona had never been sent, which no cache can hold.
    new_lines: usize,
    recalled: usize,
    /// The cue without its recalled lines.
    cue: usize,
}

/// These two print the figures that `docs/hubs.md` gives.
#[tokio::test]
async fn five_hundred_lines_with_one_persona_repeat_nine_tenths_of_each_prompt() {
    let shares = five_hundred_lines(1).await;
    assert!(shares.repeated >= 900 && shares.recalled <= 20);
}

#[tokio::test]
async fn five_hundred_lines_with_three_personas_repeat_most_of_what_is_not_new() {
    let shares = five_hundred_lines(3).await;
    assert!(shares.repeated >= 800 && shares.repeated + shares.new_lines >= 920 && shares.recalled <= 20);
}

/// Three people talk with this many personas. No prompt may go over the budget, and an early fact must be kept.
async fn five_hundred_lines(personas: usize) -> Shares {
    let mut s = Scenario::start_with(&[("DISCORD_REQUESTS_PER_SECOND", "0")]).await;
    s.admin.runs("/teahouse limits member_turns:1000").answer().await;
    // Summaries are as long as they may be, new each time, and never hold the fact.
    let (replies, summaries) = (Mutex::new(SmallTalk::new(1)), Mutex::new(SmallTalk::new(2)));
    s.model.respond(move |request| {
        if is_summary(request) { summaries.lock().unwrap().prose(2000) } else { replies.lock().unwrap().line() }
    });
    let (people, mut talk, mut dice) =
        ([s.alice.clone(), s.bob.clone(), s.server.member("Carol")], SmallTalk::new(3), fastrand::Rng::with_seed(4));
    let mut lines = Vec::new();
    for line in (1..500).step_by(2) {
        let text = if line == 5 { format!("{} {TELLING}", talk.prose(240)) } else { talk.line() };
        people[dice.usize(..3)].says(&format!("@{} {text}", s.personas[dice.usize(..3) % personas]));
        lines.extend([text, s.room.hears_anyone().await.text]);
    }
    s.restart().await;
    let (_, asked) = exchange(&s, &s.bob, &format!("{} {ASKING}", talk.prose(240))).await;
    assert!(asked.last().contains(TELLING), "{}", asked.last());

    let requests = s.model.requests();
    let (summaries, turns): (Vec<_>, Vec<_>) = requests.iter().partition(|request| is_summary(request));
    let (largest, shares) = (requests.iter().map(|request| request.tokens).max().unwrap(), shares(&turns, &lines));
    println!("{personas} personas, {} summaries, largest prompt {largest} tokens: {shares:?}", summaries.len());
    assert!(largest <= 8000);
    s.end().await;
    shares
}

/// `lines` are the question and the answer of each of the `turns`.
fn shares(turns: &[&Arc<Request>], lines: &[String]) -> Shares {
    let (mut previous, mut bytes, mut sent) = (HashMap::new(), Shares::default(), 0);
    for (turn, request) in turns.iter().enumerate() {
        let (text, end) = (request.text(), (2 * turn + 1).min(lines.len()));
        let (before, seen) = previous.insert(request.persona(), (text.clone(), end)).unwrap_or_default();
        let (rest, cue) = text.rsplit_once(DATE_HEADING).unwrap();
        let (history, recalled) = rest.split_once(RECALL_HEADING).unwrap_or((rest, ""));
        bytes.repeated += text.bytes().zip(before.bytes()).take_while(|(now, then)| now == then).count();
        bytes.new_lines += lines[seen..end].iter().filter(|it| history.contains(*it)).map(String::len).sum::<usize>();
        bytes.recalled += recalled.len();
        bytes.cue += DATE_HEADING.len() + cue.len();
        sent += text.len();
    }
    let [repeated, new_lines, recalled, cue] =
        [bytes.repeated, bytes.new_lines, bytes.recalled, bytes.cue].map(|part| part * 1000 / sent);
    Shares { repeated, new_lines, recalled, cue }
}

#[tokio::test]
async fn an_old_chinese_line_comes_back_when_asked_about_and_only_then() {
    let mut s = small_room().await;
    exchange(&s, &s.alice, "@凌风 我养了一只猫，叫团子。").await;
    s.bob.says("传国玉玺藏在东厢房的米缸里。");
    for (day, dish) in (1..=16).zip(["小笼包", "阳春面", "桂花糕", "糖醋鱼"].iter().cycle()) {
        s.bob.says(&format!("第{day}天，我们沿着河走到镇上，吃了{dish}，傍晚下起雨，只好在茶馆里听说书。").repeat(4));
    }
    exchange(&s, &s.bob, "@博宇 你好").await;
    until_summary(&s, "They talked").await;
    s.restart().await;

    let cat = prompt_for(&s, &s.alice, "@凌风你还记得我的猫叫什么名字吗？").await;
    assert!(cat.contains("团子") && !cat.contains("米缸"), "{cat}");
    let seal = prompt_for(&s, &s.alice, "@凌风 玉玺在哪里？").await;
    assert!(seal.contains("米缸") && !seal.contains("团子"), "{seal}");
    assert!(!prompt_for(&s, &s.alice, "@凌风 你觉得呢？").await.contains(RECALL_HEADING));
    s.end().await;
}

#[tokio::test]
async fn a_fact_is_recalled_by_the_turn_that_first_cuts_it() {
    let (s, mut talk) = (small_room().await, SmallTalk::new(1));
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    for _ in 0..40 {
        s.bob.says(&talk.line());
    }
    let (_, asked) = exchange(&s, &s.bob, ASKING).await;
    assert!(asked.last().split_once(RECALL_HEADING).unwrap().1.contains(TELLING));
    s.end().await;
}

#[tokio::test]
async fn a_line_edited_between_its_indexing_and_its_cut_is_recalled_as_edited() {
    let (s, mut talk) = (small_room_with(&[("LLM_CONTEXT_TOKENS", "8000")]).await, SmallTalk::new(1));
    exchange(&s, &s.alice, "@Lingfeng hello").await;
    let fact = s.alice.says("The harbour closes at dusk.");
    for _ in 0..40 {
        s.bob.says("Quite.");
    }
    until_stored(&s, "SELECT COUNT(*) FROM terms WHERE term = 'harbour'", 1).await;
    let asked = prompt_for(&s, &s.bob, "@Lingfeng when does the harbour close?").await;
    assert!(!asked.contains(RECALL_HEADING), "a line in the prompt needs no recalling: {asked}");

    s.alice.edits(&fact, TELLING);
    for _ in 0..200 {
        s.bob.says(&talk.line());
    }
    exchange(&s, &s.bob, "@Boyu hello").await;
    let (_, asked) = exchange(&s, &s.bob, ASKING).await;
    assert!(asked.last().split_once(RECALL_HEADING).unwrap().1.contains(TELLING));
    s.end().await;
}

#[tokio::test]
async fn a_slow_summary_holds_up_no_answer_and_moderators_can_read_and_overrule_it() {
    let (s, gate) = (small_room().await, Gate::new());
    let held = gate.clone();
    s.model.respond(move |request| if is_summary(request) { agrees(request).held(&held) } else { agrees(request) });
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    bury(&s).await;
    patiently("a summary to be asked for", s.model.request_where(is_summary)).await;
    exchange(&s, &s.bob, "@Boyu still there?").await;
    gate.release();
    until_summary(&s, SECRET).await;

    let memory = s.admin.runs("/scene memory").answer().await.saying("the password is saffron");
    let form = s.admin.presses("Edit setting and notes", &memory).form().await;
    s.admin.submits(&form, &[("notes", "The password is now ginger.")]).answer().await.saying("Saved");
    let (_, next) = exchange(&s, &s.bob, "@Boyu hello").await;
    assert!(next.system.contains("The password is now ginger.") && next.messages[0].text.contains(SECRET));
    s.admin.submits(&form, &[("notes", &"word ".repeat(700))]).answer().await.saying("only the start");
    s.end().await;
}

#[tokio::test]
async fn a_window_smaller_than_the_budget_shrinks_prompts_and_summaries() {
    let (s, mut talk) = (small_room_with(&[("LLM_CONTEXT_TOKENS", "8000")]).await, SmallTalk::new(1));
    s.model.limit_context(2500);
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    for _ in 0..40 {
        s.bob.says(&talk.line());
    }
    let (_, accepted) = exchange(&s, &s.bob, "@Boyu hello").await;
    assert!(accepted.tokens <= 2500 && s.model.requests().iter().any(|request| request.tokens > 2500));
    until_summary(&s, SECRET).await;
    s.end().await;
}

#[tokio::test]
async fn a_line_that_trips_moderation_does_not_block_the_hub() {
    let s = small_room().await;
    let refusal = json!({"error": {"code": "data_inspection_failed", "message": "Input data may contain inappropriate content."}});
    s.model.respond(move |it| if it.text().contains("taboo") { Reply::status(400, &refusal) } else { agrees(it) });
    exchange(&s, &s.alice, "@Lingfeng my cat is Mochi").await;
    let aside = s.bob.says("something taboo");
    assert!(prompt_for(&s, &s.alice, "@Lingfeng go on").await.contains("Mochi"));
    s.bob.uses_menu("Why?", &aside).answer().await.saying("left out of prompts");

    s.bob.says("@Lingfeng a taboo question");
    s.room.notice().await.saying("Lingfeng could not answer");
    let before = s.model.requests().len();
    assert!(prompt_for(&s, &s.alice, "@Lingfeng and now?").await.contains("Mochi"));
    assert_eq!(s.model.requests().len(), before + 1);
    s.end().await;
}
