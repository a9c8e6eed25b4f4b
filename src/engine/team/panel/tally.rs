//! Reads the members' votes, and says how they fell.

use std::cmp::Reverse;

use super::{Panel, Speech};
use crate::domain::say;
use crate::engine::team::fitting::{letters, shortened};
use crate::engine::team::pattern;

const GIST_CHARS: usize = 200;

impl Panel {
    /// The last round in which anybody challenged and voted.
    pub(super) fn voting_round(&self) -> Option<usize> {
        (1..self.rounds.len()).rfind(|&round| self.said_in(round).next().is_some())
    }

    /// In the program's words: the votes for each position, who dissented, and whose vote is missing.
    pub(super) fn tally(&self) -> String {
        let (language, round) = (self.basics.language, self.voting_round());
        let names = |seats: &[usize]| language.list(seats.iter().map(|&seat| self.called(seat)));
        let ballots: Vec<_> = round
            .into_iter()
            .flat_map(|round| self.said_in(round))
            .map(|(voter, text)| (voter, self.vote_in(text, voter)))
            .collect();
        let backers_of =
            |choice| ballots.iter().filter(|(_, vote)| *vote == choice).map(|&(voter, _)| voter).collect::<Vec<_>>();
        let mut positions: Vec<_> = self.said_in(0).map(|(seat, text)| (seat, text, backers_of(Some(seat)))).collect();
        positions.sort_by_key(|(_, _, voters)| Reverse(voters.len()));

        let rows = positions.iter().map(|(seat, text, voters)| {
            let (name, gist) = (self.called(*seat), gist(text));
            match voters.len() {
                0 => say!(language, panel::no_votes_for, name, gist),
                count => say!(language, panel::votes_for, name, gist, count, voters = names(voters)),
            }
        });
        let most = positions.first().map_or(0, |(_, _, voters)| voters.len());
        let (leaders, others): (Vec<_>, Vec<_>) = positions.iter().partition(|(_, _, voters)| voters.len() == most);
        let leaders: Vec<_> = leaders.iter().map(|(seat, ..)| *seat).collect();
        let dissenters: Vec<_> = others.iter().flat_map(|(_, _, voters)| voters.clone()).collect();
        let verdict = match leaders[..] {
            _ if most == 0 => say!(language, panel::no_vote),
            [winner] if dissenters.is_empty() => say!(language, panel::unanimous, name = self.called(winner)),
            [winner] => say!(language, panel::majority, name = self.called(winner), dissenters = names(&dissenters)),
            _ => say!(language, panel::tie, names = names(&leaders)),
        };

        let mut lines: Vec<_> = rows.chain([String::new(), verdict]).collect();
        lines.extend(
            backers_of(None).into_iter().map(|seat| say!(language, panel::unreadable_vote, name = self.called(seat))),
        );
        let last = self.rounds.len().saturating_sub(1);
        for index in (0..=last).filter(|&index| index == 0 || index == last) {
            for (seat, speech) in self.rounds.get(index).into_iter().flatten().enumerate() {
                let (Speech::Failed { cause, .. }, name) = (speech, self.called(seat)) else { continue };
                lines.push(match index {
                    0 => say!(language, panel::gave_no_position, name, cause),
                    _ => say!(language, panel::gave_no_vote, name, cause),
                });
            }
        }
        lines.join("\n")
    }

    /// The seat whose position a challenge votes for. A vote that may mean two of them is not guessed at.
    fn vote_in(&self, challenge: &str, voter: usize) -> Option<usize> {
        let labelled = pattern!(r"(?i)(?:\bvote|投票|投给)[*_]* ?[:：][\s*_]*([^\n]+)");
        let in_words = pattern!(r"(?i)(?:\b(?:i|my) vote(?: goes| is)?(?: for| to)?|我投票?给?)\s*([^\n]+)");
        let choice = labelled.captures_iter(challenge).last().or_else(|| in_words.captures_iter(challenge).last())?;
        let (choice, seats) = (choice.get(1)?.as_str(), || self.said_in(0).map(|(seat, _)| seat));
        // A member may be called "No-code advocate" or "反对派".
        let opens_with_a_name = seats().any(|seat| letters(choice).starts_with(&letters(&self.called(seat))));
        if !opens_with_a_name
            && pattern!(r"(?i)^\W*(?:abstain|none|neither|not?\b|against|弃权|不|反对)").is_match(choice)
        {
            return None;
        }
        // A reason may follow the name, and may name others.
        let clause = pattern!(r"(?i)\s*(?:[,;(，；（。—]|\. | - | because | over |因为).*").replace(choice, "");
        let named = |text: &str| {
            let (text, names) =
                (letters(text), |seat: usize| [self.called(seat), self.members[seat].player.actor.name.to_string()]);
            let found: Vec<_> = seats()
                .flat_map(|seat| names(seat).map(|name| (seat, letters(&name))))
                .filter(|(_, name)| !name.is_empty() && text.contains(name))
                .collect();
            let is_inside_another =
                |name: &String| found.iter().any(|(_, other)| other != name && other.contains(name));
            let mut meant: Vec<_> =
                found.iter().filter(|(_, name)| !is_inside_another(name)).map(|&(seat, _)| seat).collect();
            meant.dedup();
            meant
        };
        let number =
            pattern!(r"(?i)^\W*(?:position|立场)? ?(\d)\b").captures(choice).and_then(|it| it[1].parse::<usize>().ok());
        let is_own = pattern!(r"(?i)^\W*(?:myself|mine|me\b|my own|我?自己|我的(?:立场|方案|答案|$))").is_match(choice);
        match (&named(&clause)[..], &named(choice)[..]) {
            ([only], _) | ([], [only]) if !is_own => Some(*only),
            _ if is_own => Some(voter),
            ([], []) => seats().nth(number?.checked_sub(1)?),
            _ => None,
        }
    }
}

/// A position's first line, which is its answer in one sentence.
fn gist(position: &str) -> String {
    let first = position.lines().find(|line| !letters(line).is_empty()).unwrap_or_default().replace("**", "");
    shortened(first.trim_start_matches(['#', ' ']), GIST_CHARS)
}
