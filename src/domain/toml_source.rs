//! Says where and how hand-written TOML went wrong.

use std::ops::Range;

/// Word processors, web pages and Chinese input methods put these where TOML wants their ASCII twins.
const LOOKALIKES: &str = "\u{A0}\u{3000}“”‘’，＝［］";

#[derive(Clone, Copy)]
pub struct TomlSource<'a>(pub &'a str);

impl TomlSource<'_> {
    /// Counted from 1.
    pub fn line(self, span: &Range<usize>) -> usize {
        self.0.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1
    }

    /// The character that `error` points to, if it only looks like the right one.
    pub fn lookalike(self, error: &toml::de::Error) -> Option<char> {
        self.0.get(error.span()?.start..)?.chars().next().filter(|&c| LOOKALIKES.contains(c))
    }
}
