//! Outside text within the bot's own messages. As code, nothing in it is read as Markdown, a link or a mention.

/// For a few words within a sentence, such as a name.
pub fn inline_code(text: &str) -> String {
    format!("`{}`", for_inline_code(text))
}

/// Escapes only, for a template that supplies the backticks.
pub fn for_inline_code(text: &str) -> String {
    text.replace('`', "'").replace(char::is_control, " ")
}

pub fn code_block(text: &str) -> String {
    format!("```text\n{}\n```", text.replace('`', "'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_its_code() {
        assert_eq!(inline_code("a` @everyone\n\r# b"), "`a' @everyone  # b`");
        assert_eq!(code_block("```\n@everyone"), "```text\n'''\n@everyone\n```");
    }
}
