//! serenity against the stand-in. It drops without a word any event that it cannot parse, so each kind is tried here.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use serenity::all::{
    ChannelId, ChannelType, Client, ClientBuilder, Context, CreateAttachment, CreateButton, CreateMessage,
    CreateThread, CreateWebhook, EditRole, Event, ExecuteWebhook, GatewayError, GatewayIntents, GuildId, Http,
    HttpBuilder, RawEventHandler,
};
use tokio::sync::mpsc;

use crate::support::discord::{APPLICATION, BOT, TOKEN, openapi};
use crate::support::{ChannelKind, Discord, EventFault, Invocation, Permissions, Reposter, Server, patiently};

const INTENTS: GatewayIntents = GatewayIntents::from_bits_truncate(39_457);

struct Forward(mpsc::UnboundedSender<Event>);

#[serenity::async_trait]
impl RawEventHandler for Forward {
    async fn raw_event(&self, _: Context, event: Event) {
        self.0.send(event).ok();
    }
}

struct Bot {
    http: Arc<Http>,
    events: mpsc::UnboundedReceiver<Event>,
}

async fn client(discord: &Discord, token: &str, intents: GatewayIntents) -> (Client, Bot) {
    let direct = reqwest::Client::builder().no_proxy().build().unwrap();
    let http = HttpBuilder::new(token).client(direct).proxy(discord.origin()).ratelimiter_disabled(true);
    let (sender, events) = mpsc::unbounded_channel();
    let builder = ClientBuilder::new_with_http(http.application_id(APPLICATION.into()).build(), intents);
    let client = builder.raw_event_handler(Forward(sender)).await.unwrap();
    // serenity falls back to the real gateway if it could not ask for the address.
    assert!(client.ws_url.lock().await.starts_with("ws://127.0.0.1:"));
    let http = Arc::clone(&client.http);
    (client, Bot { http, events })
}

impl Bot {
    async fn connect(discord: &Discord, intents: GatewayIntents, shard: u32, shards: u32) -> Self {
        let (mut client, mut bot) = client(discord, TOKEN, intents).await;
        tokio::spawn(async move { client.start_shard(shard, shards).await });
        bot.until(|event| matches!(event, Event::GuildCreate(_)).then_some(())).await;
        bot
    }

    async fn until<T>(&mut self, find: impl Fn(Event) -> Option<T>) -> T {
        loop {
            if let Some(found) = find(patiently("an event", self.events.recv()).await.unwrap()) {
                return found;
            }
        }
    }

    async fn next_text(&mut self) -> String {
        self.until(|event| if let Event::MessageCreate(it) = event { Some(it.message.content) } else { None }).await
    }

    async fn respond(&self, to: &Invocation, body: Value) {
        let (id, token) = to.credentials();
        self.http.create_interaction_response(id.into(), token, &body, Vec::new()).await.unwrap();
    }

    async fn use_the_rest_api(&self, server: &Server) {
        let (http, guild, room) = (&*self.http, GuildId::new(server.id), ChannelId::new(server.general.id));
        http.get_bot_gateway().await.unwrap();
        http.get_current_user().await.unwrap();
        http.get_current_application_info().await.unwrap();
        assert_eq!(http.get_guilds(None, None).await.unwrap().len(), 1);
        http.get_guild(guild).await.unwrap();
        http.get_member(guild, BOT.into()).await.unwrap();
        http.get_channels(guild).await.unwrap();
        guild.create_role(http, EditRole::new().name("Ada").permissions(Permissions::empty())).await.unwrap();
        http.get_guild_roles(guild).await.unwrap();
        let file = CreateAttachment::bytes("tea", "result.md");
        let message = CreateMessage::new().content("hi").button(CreateButton::new("go").label("Go")).add_file(file);
        let sent = room.send_message(http, message).await.unwrap();
        let download = reqwest::Client::builder().no_proxy().build().unwrap().get(&sent.attachments[0].url);
        assert_eq!(download.send().await.unwrap().text().await.unwrap(), "tea");
        room.broadcast_typing(http).await.unwrap();
        let thread =
            room.create_thread(http, CreateThread::new("plans").kind(ChannelType::PublicThread)).await.unwrap();
        room.create_thread_from_message(http, sent.id, CreateThread::new("aside")).await.unwrap();
        http.add_thread_channel_member(thread.id, server.admin.id.into()).await.unwrap();
        http.get_guild_active_threads(guild).await.unwrap();
        let webhook = room.create_webhook(http, CreateWebhook::new("Ada")).await.unwrap();
        webhook
            .execute(http, true, ExecuteWebhook::new().content("hello").in_thread(thread.id))
            .await
            .unwrap()
            .unwrap();
        http.get_channel_webhooks(room).await.unwrap();
        http.get_messages(room, None, Some(100)).await.unwrap();
    }

    async fn answer_interactions(&self, server: &Server) {
        let option =
            |kind: u8, name| json!({"type": kind, "name": name, "description": "d", "autocomplete": kind == 3});
        let options = [option(3, "leaf"), option(4, "cups"), option(5, "hot"), option(7, "at"), option(11, "file")];
        let options = options.map(|mut option| {
            option.as_object_mut().unwrap().retain(|_, value| *value != false);
            option
        });
        let brew = json!({"type": 1, "name": "brew", "description": "d", "options": options});
        let commands = json!([{"name": "tea", "description": "d", "options": [brew]}, {"name": "Why?", "type": 3}]);
        self.http.create_global_commands(&commands).await.unwrap();

        let (admin, room) = (&server.admin, server.general.id);
        let file = admin.uploads("card.json", "{}");
        let run = admin.runs(&format!("/tea brew leaf:dragon well cups:2 hot:true at:{room} file:{file}"));
        let button = json!([{"type": 1, "components": [{"type": 2, "style": 1, "label": "Edit", "custom_id": "e"}]}]);
        self.respond(&run, json!({"type": 4, "data": {"content": "Brewing", "components": button}})).await;
        let answer = run.answer().await;

        let press = admin.presses("Edit", &answer);
        let input = json!({"type": 4, "style": 1, "label": "Leaf", "custom_id": "leaf"});
        let modal = json!({"custom_id": "m", "title": "Tea", "components": [{"type": 1, "components": [input]}]});
        self.respond(&press, json!({"type": 9, "data": modal})).await;
        let submission = admin.submits(&press.form().await, &[("Leaf", "oolong")]);
        self.respond(&submission, json!({"type": 7, "data": {"content": "Oolong"}})).await;
        assert_eq!(submission.answer().await.saying("Oolong").id, answer.id);
        self.http
            .create_followup_message(submission.credentials().1, &json!({"content": "Done"}), vec![])
            .await
            .unwrap();
        submission.answer().await.saying("Done");

        let typing = admin.completes("/tea brew leaf:oo");
        self.respond(&typing, json!({"type": 8, "data": {"choices": [{"name": "Oolong", "value": "oolong"}]}})).await;
        assert_eq!(typing.suggestions().await, ["oolong"]);
        admin.uses_menu("Why?", &answer);
    }
}

fn live_a_little(server: &Server) {
    let (alice, room) = (server.member("Alice"), &server.general);
    let first = alice.says("<@Teahouse> <@&Teahouse> hello");
    alice.types();
    let (reply, forward) = (alice.replies(&first, "again"), alice.forwards(&first));
    alice.sends_sticker("", "wave");
    alice.attaches("notes", "notes 1.txt", "tea");
    alice.edits(&first, "hello");
    alice.reposted_by(Reposter::PluralKit, "Mira", "hi");
    alice.in_private().says("psst");
    room.purge(&[&reply, &forward]);
    let thread = alice.starts_thread_from(&first, "aside");
    thread.lock();
    thread.delete();
    let forum = server.channel("forum", ChannelKind::Forum);
    alice.posts(&forum, "A post", "words");
    room.deny(Permissions::ATTACH_FILES);
    server.channel("voice", ChannelKind::Voice).delete();
    server.give_role(BOT, server.add_role("Guests", Permissions::empty()).id);
    server.raise_role("Guests");
    server.delete_role("Guests");
    server.go_down();
    server.come_back();
    server.remove_bot();
    server.invite_bot();
}

#[tokio::test]
async fn serenity_understands_every_event_and_response() {
    let discord = Discord::start();
    let server = discord.server("Test");
    let bot = Bot::connect(&discord, INTENTS, 0, 1).await;
    bot.answer_interactions(&server).await;
    bot.use_the_rest_api(&server).await;
    live_a_little(&server);

    let sent = discord.world().gateway.sent();
    for frame in &sent {
        let parsed = serde_json::from_value::<Event>(frame.clone());
        assert!(parsed.as_ref().is_ok_and(|it| !matches!(it, Event::Unknown(_))), "{frame}\n{:?}", parsed.err());
    }
    let kinds: BTreeSet<_> = sent.iter().map(|frame| frame["t"].as_str().unwrap()).collect();
    assert_eq!(kinds.len(), 20, "{kinds:?}");
    assert_eq!(discord.refusals(), [0; 0]);
    assert_eq!(openapi::violations(&discord.requests()), [""; 0]);
}

#[tokio::test]
async fn a_resume_replays_what_was_missed_but_not_what_was_withheld() {
    let discord = Discord::start();
    let alice = discord.server("Test").member("Alice");
    let mut bot = Bot::connect(&discord, INTENTS, 0, 1).await;
    discord.ask_to_reconnect();
    discord.spoil_next_event("MESSAGE_CREATE", EventFault::Withheld);
    discord.spoil_next_event("MESSAGE_CREATE", EventFault::Twice);
    alice.says("lost");
    alice.says("missed");
    assert_eq!([bot.next_text().await, bot.next_text().await], ["missed", "missed"]);
    let world = discord.world();
    assert_eq!((world.gateway.identifies, world.gateway.resumes), (1, 1));
}

#[tokio::test]
async fn shards_and_intents_decide_what_is_sent() {
    let discord = Discord::start();
    let [even, odd] = ["Even", "Odd"].map(|name| discord.server(name));
    let mut bot = Bot::connect(&discord, INTENTS - GatewayIntents::MESSAGE_CONTENT, 1, 2).await;
    even.admin.says("<@Teahouse> for the other shard");
    odd.admin.says("unreadable");
    assert_eq!(bot.next_text().await, "");
    odd.admin.says("<@Teahouse>");
    assert_eq!(bot.next_text().await, format!("<@{BOT}>"));
}

#[tokio::test]
async fn a_wrong_token_or_a_disabled_intent_closes_the_gateway() {
    let discord = Discord::start();
    discord.set_message_content(false);
    let start = async |token| patiently("a refusal", client(&discord, token, INTENTS).await.0.start()).await;
    assert!(matches!(start("wrong").await, Err(serenity::Error::Gateway(GatewayError::InvalidAuthentication))));
    assert!(matches!(start(TOKEN).await, Err(serenity::Error::Gateway(GatewayError::DisallowedGatewayIntents))));
}
