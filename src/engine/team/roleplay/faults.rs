//! Recognises the ways in which a turn goes wrong. A false alarm throws good work away, so doubt acquits.

use std::collections::HashSet;

use super::Phase;
use super::markers::{Label, Reading, ends_in_no_input};
use crate::domain::estimate_tokens;
use crate::engine::team::ending::Fault;
use crate::engine::team::fitting::letters;
use crate::engine::team::{fences, pattern};

/// A sentence longer than this has content, however it starts.
const FORMULA_TOKENS: usize = 40;
/// A revision differs from the original in more word pairs than this.
const REWORDED_PAIRS: usize = 8;

pub fn of_instruction<'a>(reading: &Reading, mut earlier: impl Iterator<Item = &'a str>) -> Option<Fault> {
    let body = reading.body();
    let opens_as_solution = |text: &str| matches!(Label::opening(text), Some((Label::Solution, _)));
    if opens_as_solution(&body) {
        return Some(Fault::RoleFlip);
    }
    let marked = reading.has(Label::Instruction) || reading.has(Label::Input);
    if letters(&body).is_empty() || is_pleasantry(&body) || !(marked || is_request(&body)) {
        return Some(Fault::NoInstruction);
    }
    earlier.any(|turn| repeats(&body, &Reading::whole(turn, Phase::Instruct).body())).then_some(Fault::Repeat)
}

pub fn of_solution<'a>(
    reading: &Reading,
    instruction: &str,
    mut earlier: impl Iterator<Item = &'a str>,
) -> Option<Fault> {
    let work = reading.under(Label::Solution);
    let asked = Reading::whole(instruction, Phase::Instruct);
    let said = Reading::whole(&work, Phase::Instruct).body();
    // Proofreading gives its input back nearly unchanged, so only an exact copy of that counts.
    if repeats(&said, &asked.under(Label::Instruction)) || letters(&said) == letters(&asked.body()) {
        return Some(Fault::Echo);
    }
    if instructs(&work) {
        return Some(Fault::RoleFlip);
    }
    let courtesy_was_asked_for = pattern!("(?i)thank|greet|farewell|welcom|谢|问候|欢迎|祝").is_match(instruction);
    let hollow = of_work(&work).filter(|&fault| fault != Fault::Pleasantry || !courtesy_was_asked_for);
    hollow.or_else(|| {
        let repeated = earlier.any(|turn| repeats(&work, &Reading::whole(turn, Phase::Solve).under(Label::Solution)));
        repeated.then_some(Fault::Repeat)
    })
}

/// Whether text that should be work holds none.
pub fn of_work(text: &str) -> Option<Fault> {
    if letters(text).is_empty() {
        return Some(Fault::Empty);
    }
    if is_pleasantry(text) {
        return Some(Fault::Pleasantry);
    }
    let promise = pattern!(
        r"(?i)^(?:\w+(?: \w+)?[,，] ?)?",
        r"(?:(?:i|we)(?: will| shall|['’]ll|(?: am|['’]m) (?:going to|working on|on it))\b|let me\b|",
        r"(?:give me|one|just) (?:a )?moment|stay tuned|我们?(?:将|会|马上|这就|稍后|来|正在)|请?稍[等候])"
    );
    let has_figures = text.contains(|c: char| c.is_ascii_digit() || c == '`');
    let only_promises = pieces(text, &[':', '：']).all(|sentence| {
        is_pleasantry(sentence) || (estimate_tokens(sentence) <= FORMULA_TOKENS && promise.is_match(sentence))
    });
    (only_promises && !has_figures).then_some(Fault::Promise)
}

/// Words, where each character of an unspaced script counts as one.
fn words(text: &str) -> Vec<&str> {
    let word = pattern!(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w'’--[\p{Han}\p{Hiragana}\p{Katakana}]]+");
    word.find_iter(text).map(|found| found.as_str()).collect()
}

/// Whether the assistant hands out an instruction in place of its work, or after it in the AI user's full form.
fn instructs(work: &str) -> bool {
    let is_instruction = |line: &str| matches!(Label::opening(line), Some((Label::Instruction, _)));
    let mut from_instruction = fences::prose(work).skip_while(|line| !is_instruction(line));
    let asks_back =
        pattern!(r"(?i)^(?:(?:what|which|could|can|would)\b[^.!\n]*\byour?\b[^.!\n]*\?\s*)+$|^请问[^。\n]*？$");
    is_instruction(work) || from_instruction.any(ends_in_no_input) || asks_back.is_match(work)
}

fn is_pleasantry(text: &str) -> bool {
    let formula = pattern!(
        r"(?i)^(?:(?:thank you|thanks|many thanks|you(?:['’]re| are) (?:\w+ )?welcome|my pleasure|good ?bye|bye|",
        r"see you|take care|good luck|have an? \w+ day|(?:it was|it['’]s been) (?:a pleasure|great)|",
        r"(?:i['’]m |i am )?(?:glad|happy) (?:to|i)|i (?:really )?appreciate|(?:great|good|excellent) (?:work|job)|",
        r"well done|you too|no problem|let me know)\b|",
        r"(?:ok|okay|sure|great|perfect|excellent|certainly|of course|understood|got it|anytime|好的?|没问题|收到|明白了?)$|",
        r"(?:非常|再次|十分)?(?:谢谢|感谢|多谢)|不客气|不用谢|再见|辛苦了|合作愉快|很高兴|太[好棒]了|祝[你您])"
    );
    pieces(text, &[',', '，', ':', '：'])
        .all(|clause| estimate_tokens(clause) <= FORMULA_TOKENS && formula.is_match(clause))
}

/// Whether text with no marker still asks for work.
fn is_request(text: &str) -> bool {
    let request = pattern!(
        r"(?i)^(?:(?:now|next|then|first|finally|also) )?(?:please|(?:can|could) you|i (?:need|want)|add|analy[sz]e|",
        r"build|calculate|check|choose|compare|create|define|describe|design|develop|draft|estimate|explain|find|fix|",
        r"give|identify|implement|list|make|name|outline|pick|plan|prepare|propose|provide|research|review|revise|",
        r"rewrite|set|show|suggest|summari[sz]e|test|update|work out|write)\b|",
        r"^(?:现在|接下来|然后|首先|最后|再)?(?:请|帮我|给出|列出|写|编写|设计|制定|分析|提供|整理|估算|实现|修改|补充|确定)"
    );
    pieces(text, &[',', '，']).any(|clause| request.is_match(clause))
}

/// The sentences of `text`, also cut at `more`.
fn pieces<'a>(text: &'a str, more: &'a [char]) -> impl Iterator<Item = &'a str> {
    text.split(move |c| ".!?。！？\n".contains(c) || more.contains(&c))
        .map(|piece| piece.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|piece| !piece.is_empty())
}

/// Nearly the same words, and the very same figures and code: a change to either is a revision.
fn repeats(new: &str, old: &str) -> bool {
    let code = |text| fences::blocks(text).into_iter().map(|block| block.code);
    let figures = |text| str::chars(text).filter(|c| c.is_numeric());
    if !figures(new).eq(figures(old)) || !code(new).eq(code(old)) {
        return false;
    }
    let (new, old) = (new.to_lowercase(), old.to_lowercase());
    let (new, old) = (words(&new), words(&old));
    let (new_pairs, old_pairs): (HashSet<_>, HashSet<_>) = (new.windows(2).collect(), old.windows(2).collect());
    let different = new_pairs.symmetric_difference(&old_pairs).count();
    new == old || (different <= REWORDED_PAIRS && different * 10 < new_pairs.len() + old_pairs.len())
}
