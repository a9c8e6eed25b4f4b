use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_corrupted_file_is_read_or_refused(mut bytes in select(files()), changes in vec(any::<(Index, u8)>(), 1..6)) {
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        assert_read_or_refused(&bytes);
        if let Ok(made) = avatar(&bytes) {
            prop_assert_eq!(avatar(made.png()), Ok(made));
        }
    }

    #[test]
    fn any_text_is_read_or_refused(text in r#"(name|prompt|lore|avatar|data:|[=:,#'"\[\]{}&*|\n -]|\\u|1|\PC){0,30}"#) {
        assert_read_or_refused(text.as_bytes());
    }

    #[test]
    fn a_card_with_any_value_in_any_field_is_read_or_refused(changes in vec((select(pointers()), json()), 1..5)) {
        let mut json = mira();
        for (pointer, value) in changes {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            if let Some(parent) = json.pointer_mut(parent).and_then(Value::as_object_mut) {
                parent.insert(key.to_owned(), value);
            }
        }
        assert_read_or_refused(json.to_string().as_bytes());
    }

    #[test]
    fn any_persona_survives_export_alone_or_over_a_card(persona in persona(), over_a_card: bool) {
        let before = Card { persona, portrait: None, original: over_a_card.then(mira) };
        for format in Format::ALL {
            prop_assert_eq!(&card(export(&before, format).unwrap()).persona, &before.persona, "{:?}", format);
        }
    }
}

/// What is read can be exported and read again; what is refused is explained in plain text.
fn assert_read_or_refused(bytes: &[u8]) {
    match read(bytes, "upload") {
        Ok(import) => {
            for before in import.cards {
                for format in [Format::Json, Format::Toml] {
                    assert_eq!(card(export(&before, format).unwrap()).persona, before.persona, "{format:?}");
                }
            }
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
}

fn files() -> Vec<Vec<u8>> {
    let mut files = vec![charx(""), br#"[{"args": {"name": "A", "sys_prompt": "p"}}]"#.to_vec()];
    files.extend(Format::ALL.map(|format| export(&card(charx("")), format).unwrap()));
    files.extend([ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP].map(|format| picture(8, 8, format)));
    files
}

fn pointers() -> Vec<String> {
    let fields = [
        ("", "spec data name entries args character persona definition insert greeting"),
        (
            "/data",
            "name description personality nickname tags assets extensions character_book first_mes alternate_greetings title",
        ),
        ("/data/extensions", "teahouse depth_prompt world"),
        ("/data/character_book", "entries scan_depth extensions"),
        (
            "/data/character_book/entries/0",
            "keys content enabled insertion_order priority selective extensions keywords disable",
        ),
    ];
    fields.iter().flat_map(|(parent, keys)| keys.split(' ').map(move |key| format!("{parent}/{key}"))).collect()
}

fn json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "icon|-1|1e99|.{0,6}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        let field = ("type|uri|prompt|aliases|order|keys|content|entries", inner.clone());
        prop_oneof![vec(inner, 0..3).prop_map(Value::from), vec(field, 0..3).prop_map(Value::from_iter)]
    })
}

fn text() -> impl Strategy<Value = String> {
    r#"[a-z风"'\\](['"\\\n\t,#\x1b]|\PC){0,10}[a-z风"'\\]"#
}

prop_compose! {
    fn entry()(
        (name, content) in (text(), text()),
        (keys, secondary_keys) in (vec(text(), 0..3), vec(text(), 0..2)),
        secondary_logic in select(&[SecondaryLogic::Any, SecondaryLogic::NotAll, SecondaryLogic::None, SecondaryLogic::All][..]),
        [disabled, constant, case_sensitive, partial_words] in any::<[bool; 4]>(),
        (order, priority) in any::<(i64, Option<i64>)>(),
        (scan_depth, probability) in (option::of(0..99_usize), option::of(0..100_u8)),
    ) -> LoreEntry {
        LoreEntry {
            name, keys, secondary_keys, secondary_logic, content, disabled, constant, case_sensitive, partial_words,
            order, priority, scan_depth, probability,
        }
    }
}

prop_compose! {
    fn persona()(
        (prompt, aliases) in (text(), vec("[a-c风]{1,4}", 0..3)),
        [nickname, about, greeting, examples, style, reminder, model] in proptest::array::uniform(option::of(text())),
        (temperature, talkativeness, use_memory, order) in
            (option::of(0.0..2.0), option::of(0.0..1.0), any::<bool>(), any::<Option<i64>>()),
        (scan_depth, token_budget, recursive) in (option::of(0..99_usize), option::of(0..999_usize), any::<bool>()),
        (entries, mut other_greetings) in (vec(entry(), 0..3), vec(text(), 0..3)),
    ) -> Persona {
        let lore = Lorebook { scan_depth, token_budget, recursive, entries };
        other_greetings.retain(|_| greeting.is_some());
        Persona {
            tools: if use_memory { Vec::new() } else { vec!["roll".into(), "wiki__find".into()] },
            name: name("Ada"), aliases, nickname, prompt, about, greeting, examples, style, reminder, model, temperature,
            other_greetings, use_memory, talkativeness, lore, order, avatar: None,
        }
    }
}
