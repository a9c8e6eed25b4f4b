use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::engine::filter::ReplyFilter;
use crate::engine::render;

const LISTED: [&str; 4] = ["ass", "dark rite", "赌博", "hell"];
const BREAKERS: [&str; 12] =
    ["", "", "", "*", "**", "_", "||", "`", "\u{200B}", "\u{AD}", "\u{2060}\u{FE0F}", "\u{336}"];

fn listing(words: &[&str], links: bool) -> Forbidden {
    Forbidden::new(&words.iter().map(ToString::to_string).collect::<Vec<_>>(), links)
}

#[test]
fn a_listed_word_is_blacked_out_and_an_ordinary_word_around_one_is_not() {
    let forbidden = listing(&["ass", "hell", "dark rite", "赌博", "grog*", "año", "Straße"], false);
    for (written, shown) in [
        ("What the HELL, you **a**ss!", "What the ████, you **█**██!"),
        ("a Dark\n rite", "a ████\n ████"),
        ("别赌博了，hell啊", "别██了，████啊"),
        ("ｈｅｌｌ 𝐡𝐞𝐥𝐥 an\u{303}o STRASSE", "████ ████ ███ ███████"),
        ("|a|hell|b|", "|a|████|b|"),
        ("groggy", "████gy"),
        ("h[el](https://a.example)l", "█[██](https://a.example)█"),
    ] {
        assert_eq!(forbidden.black_out(written), shown);
    }
    for ordinary in ["Hello, classy assassin! He'll pass the shell.", "cl\u{AD}ass", "ano", "https://a.example/x"] {
        assert_eq!(forbidden.black_out(ordinary), ordinary);
    }
}

#[test]
fn links_are_blacked_out_and_file_names_are_not() {
    let forbidden = listing(&[], true);
    for (written, shown) in [
        ("See https://a.example/x?y=1.", "See ███."),
        ("[here](<HTTP://a.example>) or www.a.example", "[here](<███>) or ███"),
        ("来discord.gg/abc，快", "来███，快"),
        ("ht**tp**s:/\u{200B}/a.example", "███"),
        ("https://discord.com/channels/1/../../invite/x", "███"),
        ("https://discord.com/channels/1/2/3é/../x", "███é/../x"),
        ("https://dıscord.com/channels/1/2/3", "███"),
    ] {
        assert_eq!(forbidden.black_out(written), shown);
    }
    for ordinary in ["Run main.py, and/or node.js/express. Awww.", "https://discord.com/channels/1/2/3"] {
        assert_eq!(forbidden.black_out(ordinary), ordinary);
    }
    assert_eq!(forbidden.settled("Join discord.g"), "Join ");
}

/// The words that a reader sees, worked out apart from the code under test.
fn read(shown: &str) -> String {
    let seen = shown.chars().filter(|&c| !BREAKERS.concat().contains(c)).map(crate::domain::typed_text::plain_sign);
    let spaced = seen.map(|c| if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    format!(" {} ", spaced.collect::<String>())
}

/// Every version of the message, if one were shown after each chunk.
fn versions(forbidden: &Forbidden, reply: &str, chunk_lengths: &[usize]) -> Vec<String> {
    let (mut filter, mut rest) = (ReplyFilter::new(Vec::new(), Vec::new(), false), reply.chars().peekable());
    let (mut versions, mut lengths) = (Vec::new(), chunk_lengths.iter().cycle());
    while rest.peek().is_some() {
        filter.push(&rest.by_ref().take(*lengths.next().unwrap()).collect::<String>());
        versions.push(render::for_discord(forbidden.settled(filter.text()), true));
    }
    filter.finish();
    versions.push(render::for_discord(filter.text(), false));
    versions.iter().map(|version| forbidden.black_out(version).into_owned()).collect()
}

fn disguised_word() -> impl Strategy<Value = String> {
    let disguises = prop::collection::vec((any::<bool>(), any::<bool>(), select(&BREAKERS[..])), 9);
    (select(&LISTED[..]), disguises).prop_map(|(word, disguises)| {
        let disguise = |(c, (is_capital, is_wide, breaker)): (char, (bool, bool, &str))| {
            let c = if is_capital { c.to_ascii_uppercase() } else { c };
            let wide = char::from_u32(u32::from(c) + 0xFEE0).filter(|_| is_wide && c.is_ascii_graphic());
            format!("{}{breaker}", wide.unwrap_or(c))
        };
        word.chars().zip(disguises).map(disguise).collect()
    })
}

fn ordinary_word() -> impl Strategy<Value = String> {
    select(&["assume", "class", "hello", "shell", "dark", "rites", "赌气", "Hellenic."][..]).prop_map(String::from)
}

proptest! {
    #[test]
    fn no_version_of_a_message_shows_a_listed_word(
        words in prop::collection::vec(prop_oneof![disguised_word(), ordinary_word()], 1..8),
        chunk_lengths in prop::collection::vec(1..6_usize, 1..5),
    ) {
        for version in versions(&listing(&LISTED, false), &words.join(" "), &chunk_lengths) {
            let seen = read(&version);
            prop_assert!(LISTED.iter().all(|word| !seen.contains(&format!(" {word} "))), "{version:?}");
        }
    }

    #[test]
    fn ordinary_words_are_never_blacked_out_even_for_a_moment(
        words in prop::collection::vec(ordinary_word(), 1..8),
        chunk_lengths in prop::collection::vec(1..6_usize, 1..5),
    ) {
        let versions = versions(&listing(&LISTED, false), &words.join(" "), &chunk_lengths);
        prop_assert!(versions.iter().all(|version| !version.contains(BLOCK)), "{versions:?}");
        prop_assert_eq!(versions.last(), Some(&words.join(" ")));
    }

    #[test]
    fn any_text_can_be_read(text in "(?s).{0,40}", word in "(?s).{0,3}") {
        let forbidden = listing(&[&word], true);
        prop_assert!(text.starts_with(forbidden.settled(&text)));
        forbidden.black_out(&text);
    }
}
