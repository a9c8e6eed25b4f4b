//! The words that give away what kind of message this is.

/// English words count only as whole words. Chinese has no spaces, so its words count anywhere.
pub struct Signs {
    english: &'static [&'static str],
    chinese: &'static [&'static str],
}

/// "And in winter?" needs the line before it.
pub const REFERS_BACK: Signs = Signs {
    english: &[
        "and", "also", "but", "it", "its", "that", "those", "they", "them", "their", "he", "him", "his", "she", "her",
        "there", "then", "else",
    ],
    chinese: &["呢", "那", "它", "他", "她", "这", "还有"],
};
/// "Do you like jazz?" is about the persona, and not about any document.
pub const PERSONAL: Signs =
    Signs { english: &["you", "your", "yours", "yourself", "u", "ur"], chinese: &["你", "您"] };
/// "Do you know about goblins?" wants facts, although it says "you".
pub const REQUESTS: Signs = Signs {
    english: &["about", "know", "tell", "explain", "describe", "find"],
    chinese: &["知道", "告诉", "关于", "介绍", "解释", "讲讲", "查"],
};
/// "How do holidays work?" cannot be answered with yes or no.
pub const OPEN_QUESTION: Signs =
    Signs { english: &["how", "what", "when", "where"], chinese: &["怎么", "如何", "什么", "多少", "多久"] };
/// "Hi, how is it going?" only looks like an open question.
pub const GREETINGS: Signs = Signs { english: &["hello", "hey", "hi", "going"], chinese: &["嗨", "在吗"] };
/// "What did I say last week?" is answered by old lines.
pub const ABOUT_THE_PAST: Signs = Signs {
    english: &[
        "did",
        "was",
        "were",
        "had",
        "ago",
        "earlier",
        "last",
        "yesterday",
        "remember",
        "remind",
        "recall",
        "said",
        "told",
        "mentioned",
    ],
    chinese: &["记得", "来着", "说过", "提过", "提到", "之前", "以前", "上次", "当时", "昨天", "上周", "上个月"],
};

/// A sentence that opens with one of these asks something, even with no question mark.
const ASKING_OPENINGS: &[&str] = &[
    "what",
    "whats",
    "who",
    "whom",
    "whose",
    "where",
    "which",
    "when",
    "how",
    "why",
    "tell me",
    "explain",
    "describe",
    "list",
    "summarise",
    "summarize",
    "look up",
];
/// So does one that has one of these anywhere.
const ASKING_PARTS: &[&str] = &[
    "?",
    "？",
    "؟",
    "remember",
    "remind",
    "recall",
    "吗",
    "什么",
    "哪",
    "谁",
    "多少",
    "记得",
    "告诉我",
    "来着",
    "怎么",
    "如何",
    "为何",
    "何时",
    "是否",
    "多久",
    "几",
    "解释",
    "介绍",
    "讲讲",
];

impl Signs {
    pub fn are_in(&self, text: &str) -> bool {
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        words.any(|word| self.english.iter().any(|sign| sign.eq_ignore_ascii_case(word)))
            || (!text.is_ascii() && self.chinese.iter().any(|sign| text.contains(sign)))
    }
}

pub fn asks(text: &str) -> bool {
    let text = text.trim_start().to_lowercase();
    let is_exclamation = text.starts_with("what a ") || text.starts_with("what an ");
    let opens_with = |start: &&str| text.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    (ASKING_OPENINGS.iter().any(opens_with) && !is_exclamation) || ASKING_PARTS.iter().any(|part| text.contains(part))
}
