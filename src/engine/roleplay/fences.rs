//! Tells a reply's fenced code from its prose.

/// Follows a text line by line.
#[derive(Default)]
pub struct Fences {
    /// The run of backticks or tildes that opened the current block.
    open: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Prose,
    Opening,
    Code,
    Closing,
}

pub struct Block<'a> {
    /// The last line of prose before it, if any.
    pub caption: &'a str,
    /// What follows the opening fence, such as `python`.
    pub info: &'a str,
    pub code: String,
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
            // Discord also takes a fence at the end of the last line of code.
            Some(open)
                if (info.is_empty() && fence.starts_with(open))
                    || (fence.is_empty() && open.starts_with('`') && line.ends_with(open)) =>
            {
                self.open = None;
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
    let (mut fences, mut blocks, mut caption, mut indent) = (Fences::default(), Vec::new(), "", "");
    for line in text.lines() {
        match (fences.place(line), blocks.last_mut()) {
            (Place::Prose, _) if !line.trim().is_empty() => caption = line,
            (Place::Opening, _) => {
                indent = line.strip_suffix(line.trim_start()).unwrap_or_default();
                let info = line.trim().trim_start_matches(['`', '~']).trim();
                blocks.push(Block { caption: std::mem::take(&mut caption), info, code: String::new() });
            }
            (Place::Code, Some(block)) => block.code.extend([line.strip_prefix(indent).unwrap_or(line), "\n"]),
            (Place::Closing, Some(block)) if !line.trim_start().starts_with(['`', '~']) => {
                block.code.extend([line.strip_prefix(indent).unwrap_or(line).trim_end().trim_end_matches('`'), "\n"]);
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
    fences.open.map_or_else(|| text.to_owned(), |fence| format!("{text}\n{fence}"))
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
}
