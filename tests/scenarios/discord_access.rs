//! What stands between the bot and Discord: a proxy, the day's sessions, Cloudflare, a timeout, a second factor.

use std::time::Duration;

use crate::odd_payloads::prompt_for;
use crate::recovery::known_hub;
use crate::support::discord::{Ban, World};
use crate::support::{Fault, Proxy, Route, Scenario};

const BANS: [Ban; 4] = [Ban::Page429, Ban::Page403, Ban::Json429, Ban::Json403];

fn tunnels(proxy: &Proxy) -> Vec<String> {
    proxy.admitted().into_iter().filter(|line| line.starts_with("CONNECT ")).collect()
}

async fn doctor(s: &Scenario) -> String {
    s.model.respond(|_| "ready");
    s.run(&["doctor"], "").await.stdout
}

#[tokio::test]
async fn the_gateway_takes_the_proxy_that_requests_take_unless_no_proxy_says_otherwise() {
    let mut s = Scenario::prepare().await;
    let proxy = Proxy::to(&s.discord).await;
    s.set("HTTP_PROXY", &proxy.url);
    s.set("RUST_LOG", "trace");
    s.launch().await;
    s.discord.drop_gateway();
    prompt_for(&s, &s.room, "hello").await;
    let tunnel = format!("CONNECT {} HTTP/1.1", s.discord.origin().replace("http://", ""));
    assert_eq!(tunnels(&proxy), [tunnel.as_str(); 2]);

    s.set("NO_PROXY", "127.0.0.1");
    s.restart().await;
    assert_eq!(tunnels(&proxy).len(), 2);
    assert!(!s.log().contains(Proxy::PASSWORD));
    s.end().await;
}

#[tokio::test]
async fn an_encrypted_gateway_is_asked_of_https_proxy_and_doctor_tries_it() {
    let mut s = Scenario::prepare().await;
    let proxy = Proxy::to(&s.discord).await;
    // The stand-in does not speak TLS, so the tunnel opens and the gateway does not.
    s.discord.world().gateway.address = Some(s.discord.origin().replace("http", "wss"));
    s.set("HTTPS_PROXY", &proxy.url);
    assert!(doctor(&s).await.contains("FAIL  Gateway"));
    assert_eq!(tunnels(&proxy).len(), 1);

    s.set("HTTPS_PROXY", proxy.url.replace("mei:", "bo:"));
    assert!(doctor(&s).await.contains("proxy authorization required"));
    assert!(!s.log().contains(Proxy::PASSWORD));
    s.end().await;
}

#[tokio::test]
async fn compressed_frames_are_read() {
    let mut s = Scenario::prepare().await;
    s.discord.world().gateway.compresses = true;
    s.launch().await;
    assert!(prompt_for(&s, &s.room, "请喝茶").await.contains("请喝茶"));
    s.end().await;
}

#[tokio::test]
async fn identifying_stops_before_the_day_runs_out() {
    let s = Scenario::prepare().await;
    s.discord.change(|world| (world.gateway.identifies, world.gateway.refuses_sessions) = (997, true));
    let bot = s.spawn(&["serve"], &[]);
    bot.until_printed("used up today's gateway sessions").await;
    assert_eq!(s.discord.world().gateway.identifies, 999);
    assert!(bot.terminate().await.status.success());
    s.end().await;
}

#[tokio::test]
async fn a_session_that_discord_ends_is_followed_by_a_new_one() {
    let s = known_hub(&[]).await;
    s.discord.invalidate_sessions();
    prompt_for(&s, &s.room, "still there?").await;
    assert_eq!(s.discord.world().gateway.identifies, 2);
    s.end().await;
}

#[tokio::test]
async fn doctor_names_a_ban_and_any_other_refusal() {
    let s = Scenario::prepare().await;
    for ban in BANS {
        s.discord.world().ban = Some(ban);
        let report = doctor(&s).await;
        assert!(report.contains("Cloudflare has blocked this IP address") && !report.contains("network"), "{report}");
        assert_eq!(report.contains("for 60 minutes"), ban == Ban::Page429);
    }
    s.discord.world().ban = None;
    s.discord.fail_next(Route::GetOauthApplication, Fault::Refused(403, 60_003));
    let report = doctor(&s).await;
    assert!(report.contains("Discord refused") && report.contains("two-factor") && !report.contains("network"));
    s.end().await;
}

#[tokio::test]
async fn a_short_ban_is_waited_out() {
    let s = known_hub(&[]).await;
    for ban in &BANS[1..] {
        s.discord.change(|world| (world.ban, world.banned_requests) = (Some(*ban), 0));
        let lifted = async {
            s.discord.until("a request", |world: &mut World| (world.banned_requests > 0).then_some(())).await;
            // The first request may be for typing, whose answer the bot need not wait for.
            s.until_logged("Cloudflare has blocked this IP address").await;
            s.discord.world().ban = None;
        };
        tokio::join!(prompt_for(&s, &s.room, "still there?"), lifted);
    }
    s.end().await;
}

#[tokio::test]
async fn a_long_ban_holds_every_channel() {
    let s = known_hub(&[]).await;
    s.model.respond(|_| "Here.");
    s.discord.world().ban = Some(Ban::Page429);
    s.alice.says("@Lingfeng hello");
    s.until_logged("for 60 minutes").await;
    s.room.stays_quiet().await;
    s.discord.world().ban = None;
    let (other, requests) = (s.server.room("other"), s.discord.requests().len());
    s.bob.at(&other).says("@Boyu hello");
    other.stays_quiet().await;
    assert_eq!(s.discord.requests().len(), requests);
    s.end().await;
}

#[tokio::test]
async fn a_timeout_silences_the_bot_across_a_restart_until_it_has_passed() {
    let mut s = known_hub(&[]).await;
    s.server.time_out_bot(Duration::from_hours(1));
    for restarts in [true, false] {
        s.alice.says("@Lingfeng hello?");
        s.model.queue("ready");
        let report = s.admin.runs("/teahouse doctor").answer().await.saying("timeout");
        assert!(!report.text.contains("lacks"), "{report}");
        s.room.stays_quiet().await;
        if restarts {
            s.restart().await;
        }
    }
    s.model.respond(|_| "Back.");
    s.server.time_out_bot(Duration::from_millis(300));
    tokio::time::sleep(Duration::from_millis(300)).await;
    s.bob.says("@Boyu and now?");
    s.room.until("Boyu to speak", |it| it.author.name == "Boyu" && it.is_finished()).await;
    s.room.skip();
    s.end().await;
}

#[tokio::test]
async fn the_doctor_command_names_a_missing_second_factor() {
    let mut s = Scenario::prepare().await;
    s.personas.clear();
    s.discord.fail_next(Route::CreateRole, Fault::Refused(403, 60_003));
    s.launch().await;
    s.until_logged("two-factor").await;
    for listing_is_refused in [false, true] {
        if listing_is_refused {
            s.discord.fail_next(Route::ListWebhooks, Fault::Refused(403, 60_003));
        }
        s.model.queue("ready");
        let report = s.admin.runs("/teahouse doctor").answer().await.saying("owner must turn on two-factor");
        assert!(!report.text.contains("slots"), "{report}");
    }
    s.end().await;
}

#[tokio::test]
async fn the_doctor_command_says_that_a_private_thread_needs_the_bot_added() {
    let s = Scenario::start().await;
    let thread = s.admin.starts_private_thread("aside");
    s.discord.expect_refusal(50_001);
    s.admin.at(&thread).runs("/teahouse doctor").answer().await.saying("must be added first");
    s.admin.adds_bot_to(&thread);
    s.model.queue("ready");
    s.admin.at(&thread).runs("/teahouse doctor").answer().await.saying("All is well");
    s.end().await;
}
