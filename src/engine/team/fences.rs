//! Tells a reply's fenced code from its prose.

use std::ops::Range;

/// Follows a text line by line.
#[derive(Default)]
pub struct Fences {
    /// The run of backticks or tildes that opened the current block.
    open: Option<String>,
    /// How many blocks are open inside it, as the examples in a README are.
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Prose,
    Opening,
    Code,
    Closing,
}

pub struct Block<'a> {
    /// The last line of prose before it, if any, with that line's index.
    pub caption: Option<(usize, &'a str)>,
    /// What follows the opening fence, such as `python`.
    pub info: &'a str,
    pub code: String,
    /// The indexes of its lines, with the fences.
    pub lines: Range<usize>,
    pub is_closed: bool,
}

impl Fences {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn place(&mut self, line: &str) -> Place {
        let line = line.trim();
        let mark = if line.starts_with('~') { '~' } else { '`' };
        let info = line.trim_start_matches(mark);
        let fence = line.strip_suffix(info).unwrap_or_default();
        match &self.open {
            Some(open) if fence == open && info.starts_with(char::is_alphabetic) && !info.contains('`') => {
                self.depth += 1;
                Place::Code
            }
            Some(open) if fence == open && info.is_empty() && self.depth > 0 => {
                self.depth -= 1;
                Place::Code
            }
            // Discord also takes a fence at the end of the last line of code.
            Some(open)
                if (info.is_empty() && fence.starts_with(open))
                    || (fence.is_empty() && open.starts_with('`') && line.ends_with(open)) =>
            {
                (self.open, self.depth) = (None, 0);
                Place::Closing
            }
            Some(_) => Place::Code,
            None if fence.len() >= 3 && !info.contains('`') => {
                self.open = Some(fence.to_owned());
                Place::Opening
            }
            None => Place::Prose,
        }
    }
}

pub fn prose(text: &str) -> impl Iterator<Item = &str> {
    let mut fences = Fences::default();
    text.lines().filter(move |line| fences.place(line) == Place::Prose)
}

/// A block that was never closed runs to the end.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut fences, mut blocks, mut caption, mut indent) = (Fences::default(), Vec::<Block<'_>>::new(), None, "");
    for (index, line) in text.lines().enumerate() {
        match (fences.place(line), blocks.last_mut()) {
            (Place::Prose, _) if !line.trim().is_empty() => caption = Some((index, line)),
            (Place::Opening, _) => {
                indent = line.strip_suffix(line.trim_start()).unwrap_or_default();
                let (info, lines) = (line.trim().trim_start_matches(['`', '~']).trim(), index..index + 1);
                blocks.push(Block { caption: caption.take(), info, code: String::new(), lines, is_closed: false });
            }
            (place @ (Place::Code | Place::Closing), Some(block)) => {
                let code = line.strip_prefix(indent).unwrap_or(line);
                (block.lines.end, block.is_closed) = (index + 1, place == Place::Closing);
                if !block.is_closed {
                    block.code.extend([code, "\n"]);
                } else if !code.trim_start().starts_with(['`', '~']) {
                    block.code.extend([code.trim_end().trim_end_matches('`'), "\n"]);
                }
            }
            _ => {}
        }
    }
    blocks
}

/// `text` with a block that was left open closed, so that it cannot swallow what is written after it.
pub fn closed(text: &str) -> String {
    let mut fences = Fences::default();
    for line in text.lines() {
        fences.place(line);
    }
    let missing = fences.open.map(|fence| format!("\n{fence}").repeat(fences.depth + 1));
    format!("{text}{}", missing.unwrap_or_default())
}

/// `code` in a fence that nothing in it can close.
pub fn fenced(info: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{info}\n{}\n{fence}", code.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_may_close_on_the_last_line_of_code() {
        let text = "```python\nif ok:\n    run()```\nThat is all.";
        assert_eq!(blocks(text)[0].code, "if ok:\n    run()\n");
        assert_eq!(prose(text).collect::<Vec<_>>(), ["That is all."]);
    }

    #[test]
    fn a_block_inside_a_block_does_not_cut_it() {
        let readme = "Run it:\n```sh\npython bot.py\n```\nThat is all.\n";
        for text in [format!("```markdown\n{readme}```\nAfter."), fenced("markdown", readme) + "\nAfter."] {
            assert_eq!(blocks(&text).iter().map(|block| &block.code).collect::<Vec<_>>(), [readme]);
            assert_eq!(prose(&text).collect::<Vec<_>>(), ["After."]);
        }
    }
}
