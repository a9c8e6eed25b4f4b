//! The stand-in itself: that it refuses what Discord refuses, and that a real client understands it.

mod client;

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::discord::{APPLICATION, BOT, Overwrite, TOKEN, openapi};
use crate::support::{ChannelKind, Discord, Fault, Limits, Permissions, Room, Route, Scenario, Server};

struct Api {
    discord: Discord,
    server: Server,
    http: reqwest::Client,
}

impl Api {
    fn start() -> Self {
        Self::on(&Discord::start())
    }

    fn on(discord: &Discord) -> Self {
        let http = reqwest::Client::builder().no_proxy().user_agent("DiscordBot (test, 1)").build().unwrap();
        Self { server: discord.server("Test"), discord: discord.clone(), http }
    }

    fn request(&self, method: Method, path: &str, body: &Value) -> reqwest::RequestBuilder {
        let request = self.http.request(method, format!("{}/api/v10{path}", self.discord.origin()));
        let request = request.header("authorization", format!("Bot {TOKEN}"));
        if body.is_null() { request } else { request.json(body) }
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        self.request(method, path, &body).send().await.unwrap().json().await.unwrap_or_default()
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, body).await
    }

    /// The path that executes a new webhook.
    async fn webhook(&self, room: &Room) -> String {
        let webhook = self.post(&format!("/channels/{}/webhooks", room.id), json!({"name": "Ada"})).await;
        format!("/webhooks/{}/{}", webhook["id"].as_str().unwrap(), webhook["token"].as_str().unwrap())
    }
}

fn messages(room: &Room) -> String {
    format!("/channels/{}/messages", room.id)
}

#[tokio::test]
async fn lengths_are_counted_in_code_points() {
    let api = Api::start();
    let path = messages(&api.server.general);
    assert!(api.post(&path, json!({"content": "🍵".repeat(2000)})).await["id"].is_string());
    assert_eq!(api.post(&path, json!({"content": "a".repeat(2001)})).await["code"], 50_035);
    assert_eq!(api.post(&path, json!({"content": " \n"})).await["code"], 50_006);
}

#[tokio::test]
async fn a_sender_needs_the_token_and_a_user_agent() {
    let api = Api::start();
    let url = format!("{}/api/v10/users/@me", api.discord.origin());
    assert_eq!(api.http.get(&url).send().await.unwrap().status(), 401);
    api.request(Method::GET, "/users/@me", &Value::Null).header("user-agent", "curl").send().await.unwrap();
    assert_eq!(api.discord.refusals(), [401, 40_333]);
}

#[tokio::test]
async fn overwrites_apply_from_everyone_to_the_member_but_not_to_webhooks() {
    let api = Api::start();
    let (room, hello) = (&api.server.general, json!({"content": "hello"}));
    let webhook = api.webhook(room).await;
    room.overwrite(api.server.id, Overwrite { deny: Permissions::SEND_MESSAGES, ..Overwrite::default() });
    assert_eq!(api.post(&messages(room), hello.clone()).await["code"], 50_013);
    room.allow(Permissions::SEND_MESSAGES);
    assert!(api.post(&messages(room), hello.clone()).await["id"].is_string());
    room.deny(Permissions::VIEW_CHANNEL);
    assert_eq!(api.post(&messages(room), hello.clone()).await["code"], 50_001);
    assert!(api.post(&format!("{webhook}?wait=true"), hello).await["id"].is_string());
}

#[tokio::test]
async fn roles_copy_everyone_by_default_and_obey_the_hierarchy() {
    let api = Api::start();
    let roles = format!("/guilds/{}/roles", api.server.id);
    assert_ne!(api.post(&roles, json!({"name": "Ada"})).await["permissions"], "0");
    assert_eq!(api.post(&roles, json!({"name": "Root", "permissions": "8"})).await["code"], 50_013);
    api.server.raise_role("Ada");
    let ada = format!("{roles}/{}", api.server.role("Ada").id);
    assert_eq!(api.call(Method::DELETE, &ada, Value::Null).await["code"], 50_013);
}

#[tokio::test]
async fn webhooks_are_capped_named_and_bound_to_their_threads() {
    let api = Api::start();
    let (room, hello) = (&api.server.general, json!({"content": "hello"}));
    let (webhook, create) = (api.webhook(room).await, format!("/channels/{}/webhooks", room.id));
    assert_eq!(api.post(&create, json!({"name": "My DISCORD pal"})).await["code"], 50_035);
    assert_eq!(api.post(&create, json!({"name": "Ada", "avatar": "data:image/png;base64,AAAA"})).await["code"], 50_035);
    room.add_foreign_webhooks(14);
    assert_eq!(api.post(&create, json!({"name": "Ada"})).await["code"], 30_007);

    let thread = api.server.admin.starts_thread("aside");
    api.post(&format!("{webhook}?thread_id={}", thread.id), hello.clone()).await;
    let sent = format!("{webhook}/messages/{}", thread.hears("Ada").await.id);
    assert_eq!(api.call(Method::PATCH, &sent, hello.clone()).await["code"], 10_008);
    thread.archive();
    assert_eq!(
        api.call(Method::PATCH, &format!("{sent}?thread_id={}", thread.id), hello.clone()).await["code"],
        50_083
    );

    let forum = api.server.channel("forum", ChannelKind::Forum);
    assert_eq!(api.post(&api.webhook(&forum).await, hello).await["code"], 220_001);
}

#[tokio::test]
async fn only_a_first_send_notifies_and_only_whom_it_allows() {
    let api = Api::start();
    let (room, alice, bob) = (&api.server.general, api.server.member("Alice"), api.server.member("Bob"));
    let text = format!("@everyone {} {}", alice.mention(), bob.mention());
    let webhook = api.webhook(room).await;
    api.post(&webhook, json!({"content": text, "allowed_mentions": {"users": [alice.id.to_string()]}})).await;
    let sent = room.hears("Ada").await;
    api.call(Method::PATCH, &format!("{webhook}/messages/{}", sent.id), json!({"content": text})).await;
    let edited = room.current(&sent);
    assert_eq!((edited.notified.users, edited.notified.everyone), ([alice.id].into(), false));
    assert_eq!(edited.mentions.users, [alice.id, bob.id].into());

    api.post(&messages(room), json!({"content": text})).await;
    assert!(room.notice().await.notified.everyone);
}

#[tokio::test]
async fn history_pages_newest_first_and_a_nonce_sends_once() {
    let api = Api::start();
    let (room, once) = (&api.server.general, json!({"content": "3", "nonce": "n", "enforce_nonce": true}));
    let said = ["0", "1", "2"].map(|text| api.server.admin.says(text));
    assert_eq!(api.post(&messages(room), once.clone()).await["id"], api.post(&messages(room), once).await["id"]);
    for (query, expected) in [(format!("after={}&limit=2", said[0].id), "21"), ("limit=100".into(), "3210")] {
        let page = api.call(Method::GET, &format!("{}?{query}", messages(room)), Value::Null).await;
        let texts: String = page.as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap()).collect();
        assert_eq!(texts, expected);
    }
}

#[tokio::test]
async fn commands_are_validated_and_interactions_answered_once_and_in_time() {
    let api = Api::start();
    let path = format!("/applications/{APPLICATION}/commands");
    let option = |name, required| json!({"type": 3, "name": name, "description": "d", "required": required});
    for wrong in [
        json!({"name": "Tea", "description": "d"}),
        json!({"name": "tea", "description": "d", "description_localizations": {"zh": "茶"}}),
        json!({"name": "tea", "description": "d", "options": [option("a", false), option("b", true)]}),
    ] {
        assert_eq!(api.call(Method::PUT, &path, json!([wrong])).await["code"], 50_035);
    }
    api.call(Method::PUT, &path, json!([{"name": "tea", "description": "d", "default_member_permissions": "32"}]))
        .await;
    assert!(!api.server.member("Alice").can_run("/tea"));

    let (prompt, late) = (api.server.admin.runs("/tea"), api.server.admin.runs("/tea"));
    let callback = |(id, token)| format!("/interactions/{id}/{token}/callback");
    let follow_up = format!("/webhooks/{APPLICATION}/{}", prompt.credentials().1);
    api.post(&callback(prompt.credentials()), json!({"type": 5, "data": {"flags": 64}})).await;
    assert_eq!(api.post(&callback(prompt.credentials()), json!({"type": 5})).await["code"], 40_060);
    api.post(&follow_up, json!({"content": "Oolong"})).await;
    assert!(prompt.answer().await.saying("Oolong").is_private());
    api.discord.expire_interactions();
    assert_eq!(api.post(&follow_up, json!({"content": "More"})).await["code"], 50_027);
    assert_eq!(api.post(&callback(late.credentials()), json!({"type": 5})).await["code"], 10_062);
}

#[tokio::test]
async fn real_limits_count_each_webhook_and_silently_the_channel() {
    let api = Api::start();
    api.discord.set_limits(Limits::Real);
    let send = async |path: &str| api.request(Method::POST, path, &json!({"content": "hi"})).send().await.unwrap();
    for _ in 0..6 {
        let webhook = api.webhook(&api.server.general).await;
        for _ in 0..5 {
            let reply = send(&webhook).await;
            assert_eq!((reply.status().as_u16(), reply.headers()["x-ratelimit-limit"].as_bytes()), (204, &b"5"[..]));
        }
    }
    let limited = send(&api.webhook(&api.server.general).await).await;
    assert_eq!(limited.headers()["x-ratelimit-scope"], "shared");
    assert_eq!(limited.headers()["x-ratelimit-remaining"], "4");
    assert!(limited.json::<Value>().await.unwrap()["retry_after"].as_f64().unwrap() > 2.0);
    assert!(api.discord.refusals().is_empty());

    let register = format!("/applications/{APPLICATION}/commands");
    for _ in 0..3 {
        api.call(Method::PUT, &register, json!([])).await;
    }
    assert_eq!(api.discord.refusals(), [429]);
}

#[tokio::test]
async fn faults_strike_before_or_after_the_effect() {
    let api = Api::start();
    let room = &api.server.general;
    let late = Fault::Delay(Duration::from_millis(1));
    for (fault, status, total) in [
        (Fault::ErrorBefore(502), Some(502), 0),
        (Fault::ErrorAfter(500), Some(500), 1),
        (Fault::LostResponse, None, 2),
        (late, Some(200), 3),
    ] {
        api.discord.fail_next(Route::CreateMessage, fault);
        let response = api.request(Method::POST, &messages(room), &json!({"content": "hi"})).send().await;
        assert_eq!((response.ok().map(|it| it.status().as_u16()), room.messages().len()), (status, total), "{fault:?}");
    }
    assert!(api.discord.refusals().is_empty());
}

#[tokio::test]
async fn a_scenario_objects_to_refusals_and_unread_messages_until_they_are_accounted_for() {
    let s = Scenario::prepare().await;
    let api = Api::on(&s.discord);
    api.post(&messages(&s.room), json!({"content": "psst"})).await;
    api.call(Method::GET, &format!("{}/{BOT}", messages(&s.room)), Value::Null).await;
    let problems = s.problems();
    assert!(problems[0].contains("Unknown Message") && problems[1].contains("psst"), "{problems:?}");
    s.discord.expect_refusal(10_008);
    s.room.notice().await;
    s.end().await;
}

#[tokio::test]
async fn words_are_found_in_any_table() {
    let s = Scenario::prepare().await;
    if let Some(file) = s.database.url.strip_prefix("sqlite://") {
        std::fs::write(file, "").unwrap();
    }
    s.database.execute("CREATE TABLE notes (id BIGINT, body TEXT); INSERT INTO notes VALUES (1, 'green tea')").await;
    assert_eq!(s.database.places_holding("een t").await, ["notes.body"]);
    assert!(s.database.places_holding("coffee").await.is_empty());
    assert_eq!(s.database.number("SELECT COUNT(*) FROM notes").await, 1);
    s.end().await;
}

#[tokio::test]
#[ignore = "needs Discord's OpenAPI description at DISCORD_OPENAPI"]
async fn the_description_catches_a_wrong_path_method_query_and_body() {
    let api = Api::start();
    let path = messages(&api.server.general);
    api.post(&path, json!({"content": "fine"})).await;
    api.call(Method::GET, &format!("{path}?limit=5&after=1"), Value::Null).await;
    assert_eq!(openapi::violations(&api.discord.requests()), [""; 0]);
    api.post("/teapots", json!({})).await;
    api.call(Method::PUT, &path, json!({})).await;
    api.call(Method::GET, &format!("{path}?limit=500"), Value::Null).await;
    api.post(&path, json!({"content": "hi", "tts": "yes"})).await;
    assert_eq!(openapi::violations(&api.discord.requests()).len(), 4);
}
