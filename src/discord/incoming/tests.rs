use serde_json::{Value, json};
use serenity::all::Permissions;

use super::*;
use crate::discord::directory::{Channel, Role};
use crate::domain::PersonaId;

fn message(fields: Value) -> Value {
    let mut message = json!({
        "id": "100", "channel_id": "10", "type": 0, "content": "", "timestamp": "2026-01-01T00:00:00Z",
        "author": { "id": "7", "username": "ann1", "global_name": "Ann" },
        "tts": false, "pinned": false, "mention_everyone": false,
        "mentions": [], "mention_roles": [], "attachments": [], "embeds": [],
    });
    let Value::Object(fields) = fields else { panic!("fields should be an object") };
    message.as_object_mut().unwrap().extend(fields);
    message
}

/// Reads messages in turn, where the bot is user 5 of application 6, and roles 2, 3 and 4 are its own, the
/// moderators' and Ada's.
fn read<const N: usize>(messages: [Value; N]) -> [Option<IncomingMessage>; N] {
    let server = Server {
        id: ServerId(1),
        bot: UserId(5),
        roles: vec![
            Role { id: 1, permissions: Permissions::VIEW_CHANNEL, ..Role::default() },
            Role { id: 2, name: "Teahouse".into(), is_the_bot: true, ..Role::default() },
            Role { id: 3, name: "Mods".into(), permissions: Permissions::MANAGE_MESSAGES, ..Role::default() },
        ],
        channels: [(HubId(10), Channel { name: "茶室".into(), ..Channel::default() })].into(),
        ..Server::default()
    };
    let (roles, members) = (Roles::default(), Members::default());
    roles.assign(server.id, &PersonaId::of_file("ada"), Some(4));
    let reader = Reader {
        application: ApplicationId::new(6),
        server: &server,
        hub: HubId(10),
        roles: &roles,
        members: &members,
    };
    messages.map(|fields| reader.read(&serde_json::from_str(&message(fields).to_string()).unwrap()))
}

#[test]
fn markup_is_resolved_in_text_order() {
    let [heard] = read([json!({
        "content": "请问<@&4><@&2><@&3><@!8> in <#10> <a:wave:9> <@0><@99999999999999999999999> <@x>",
        "mentions": [{ "id": "8", "username": "bo", "member": { "nick": "Ada", "roles": [] } }],
    })]);
    let expected = [
        Piece::Text("请问".into()),
        Piece::Persona(PersonaId::of_file("ada")),
        Piece::Bot("Teahouse".into()),
        Piece::Other("Mods".into()),
        Piece::Member(UserId(8), "Ada".into()),
        Piece::Text(" in #茶室 :wave: ".into()),
        Piece::Member(UserId(0), "unknown".into()),
        Piece::Member(UserId(0), "unknown".into()),
        Piece::Text(" <@x>".into()),
    ];
    assert_eq!(heard.unwrap().pieces, expected);
}

#[test]
fn a_fetched_message_gets_the_nickname_and_roles_last_seen() {
    let [before, _, after] = read([json!({}), json!({ "member": { "nick": "Annie", "roles": ["3"] } }), json!({})])
        .map(|heard| heard.map(|heard| (heard.name, heard.author)).unwrap());
    assert_eq!(before, ("Ann".into(), Author::Person { id: UserId(7), moderator: false }));
    assert_eq!(after, ("Annie".into(), Author::Person { id: UserId(7), moderator: true }));
}

#[test]
fn authors_are_told_apart_and_system_messages_dropped() {
    let authors = read([
        json!({ "webhook_id": "7", "application_id": "6" }),
        json!({ "author": { "id": "5", "username": "Teahouse", "bot": true } }),
        json!({ "webhook_id": "7", "application_id": "466378653216014359" }),
        json!({ "webhook_id": "7" }),
        json!({ "author": { "id": "9", "username": "Dice", "bot": true } }),
        json!({ "type": 18 }),
    ]);
    let expected =
        [Some(Author::Us), Some(Author::Us), Some(Author::Proxy), Some(Author::Webhook), Some(Author::Bot), None];
    assert_eq!(authors.map(|heard| heard.map(|heard| heard.author)), expected);
}

#[test]
fn only_our_public_answer_to_a_command_is_a_roll() {
    let answer = |changes: serde_json::Value| {
        let mut answer = json!({
            "type": 20, "webhook_id": "6", "application_id": "6", "content": "🎲 `d6: [4] = 4`",
            "interaction_metadata": { "user": { "id": "8", "username": "Bo" } },
        });
        answer.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        answer
    };
    let authors = read([
        answer(json!({})),
        answer(json!({ "application_id": "9" })),
        answer(json!({ "type": 0, "interaction_metadata": null })),
        answer(json!({ "flags": 64 })),
        answer(json!({ "content": "A new scene." })),
        answer(json!({ "interaction_metadata": {} })),
    ]);
    let expected = [Some(Author::Roll { by: UserId(8) }), Some(Author::Bot), Some(Author::Us), None, None, None];
    assert_eq!(authors.map(|heard| heard.map(|heard| heard.author)), expected);
}

#[test]
fn only_replies_reply() {
    let reference = json!({ "message_id": "90", "channel_id": "10" });
    let replies = read([
        json!({ "type": 19, "message_reference": reference, "referenced_message": message(json!({ "id": "90" })) }),
        json!({ "message_reference": reference }),
        json!({
            "webhook_id": "7", "application_id": "466378653216014359",
            "embeds": [{ "description": "**[Reply to:](https://discord.com/channels/1/10/90)** hello" }],
        }),
    ]);
    let replies = replies.map(|heard| heard.unwrap().reply_to.map(|reply| (reply.id.0, reply.message.is_some())));
    assert_eq!(replies, [Some((90, true)), None, Some((90, false))]);
}

#[test]
fn a_proxys_quote_of_another_message_is_not_the_members_own() {
    let linked = "> [Reply to](https://discord.com/channels/1/10/90)\n> old words\nindeed";
    assert_eq!(without_reply_header(linked), "indeed");
    let credited = "> old words\n@Bob (<@!7>) - [jump](https://discord.com/channels/1/10/90)\nindeed";
    assert_eq!(without_reply_header(credited), "indeed");
    assert_eq!(without_reply_header("> a proverb\nindeed"), "> a proverb\nindeed");
}

#[test]
fn what_a_message_shows_besides_its_words_is_text_that_calls_nobody() {
    let embed = json!({
        "author": { "name": "Shop" }, "title": "Oolong", "description": "Ask <@&4>", "footer": { "text": "Today" },
        "fields": [{ "name": "Price", "value": "9" }, { "name": "\u{200B}", "value": "\u{200B}" }],
    });
    let heard = read([
        json!({ "embeds": [embed, { "image": {} }] }),
        json!({ "embeds": [embed], "flags": 4 }),
        json!({ "message_snapshots": [{ "message": { "content": "See", "embeds": [{ "title": "Oolong" }] } }] }),
        json!({ "components": [{ "type": 17, "components": [{ "type": 10, "content": "Laid out" }] }] }),
        json!({ "poll": { "question": { "text": "Tea?" }, "answers": [{ "poll_media": { "text": "Yes" } }] } }),
        json!({
            "webhook_id": "7", "application_id": "466378653216014359",
            "embeds": [{ "description": "**[Reply to:](https://discord.com/channels/1/10/90)** not mine" }],
        }),
    ]);
    let expected = [
        vec![Piece::Embed("Shop\nOolong\nAsk @unknown\nPrice: 9\nToday".into())],
        vec![],
        vec![Piece::Forward("See\nOolong".into())],
        vec![Piece::Embed("Laid out".into())],
        vec![Piece::Embed("Tea?\n- Yes".into())],
        vec![],
    ];
    assert_eq!(heard.map(|heard| heard.unwrap().pieces), expected);
}

#[test]
fn a_file_has_its_title_and_its_declared_charset() {
    let files = [
        json!({ "url": "", "filename": "c9.txt", "title": "会议记录", "content_type": "text/plain; Charset=\"GBK\"" }),
        json!({ "url": "", "filename": "c9.txt", "title": "记录.txt", "content_type": "text/plain" }),
        json!({ "url": "", "filename": "c9", "title": "记录" }),
        json!({ "url": "", "filename": "notes.md", "title": null }),
    ];
    let [heard] = read([json!({ "attachments": files })]);
    let files = heard.unwrap().attachments;
    let files: Vec<_> = files.iter().map(|file| (file.name.as_str(), file.charset.as_deref())).collect();
    assert_eq!(files, [("会议记录.txt", Some("GBK")), ("记录.txt", None), ("记录", None), ("notes.md", None)]);
}
