//! `/teahouse`.

use super::*;
use crate::support::{ChannelKind, Permissions};

#[tokio::test]
async fn usage_is_told_by_persona_model_and_day() {
    let mut s = Scenario::prepare().await;
    let endpoint = format!("base_url = '{}'\napi_key_env = 'LLM_API_KEY'", s.model.base_url());
    s.write(
        "models.toml",
        format!("[models.dear]\n{endpoint}\nmodel = 'x'\nprices = {{ input = 10, cached = 1, output = 50 }}"),
    );
    s.write("personas/ada.toml", "name = 'Ada'\nprompt = 'You count.'\nmodel = 'dear'");
    s.write("personas/bo.toml", "name = 'Bo'\nprompt = 'You guess.'");
    s.personas = vec!["Ada", "Bo"];
    s.launch().await;
    s.admin.runs("/teahouse usage").answer().await.saying("0 of 2,000,000 tokens").saying("No model has been called");

    s.model.queue(Reply::text("One.").usage(30_000, 20_000, 2_000));
    exchange(&s, &s.alice, "@Ada hello").await;
    s.model.queue(Reply::text("Two.").without_usage());
    exchange(&s, &s.alice, "@Bo hello").await;
    let usage = s.admin.runs("/teahouse usage").answer().await;
    let ada = "32,000 tokens (30,000 in, 20,000 of them cached; 2,000 out), cost 0.2200";
    let usage = usage.saying(&format!("- Ada: {ada}\n- Bo: ")).saying(&format!("- `dear`: {ada}")).saying("1 of 2");
    let chart: Vec<_> = usage.text.split("```").nth(1).unwrap().trim().lines().collect();
    assert!(usage.is_private() && matches!(chart[..], [today] if today.ends_with('█')));
    s.admin.with_locale("zh-CN").runs("/teahouse usage").answer().await.saying("费用 0.2200");
    s.end().await;
}

#[tokio::test]
async fn limits_can_be_lowered_and_last_but_the_operators_cannot_be_raised() {
    let mut s = small_room().await;
    s.admin.runs("/teahouse limits").answer().await.saying("2,000,000 a day").saying("25%");
    s.admin.runs("/teahouse limits daily_tokens:3000000 chain:1").answer().await.saying("Nothing was changed");
    s.admin.runs("/teahouse limits chain:1000").answer().await.saying("at most 50");
    s.admin.runs("/teahouse limits daily_tokens:100 member_share:100 chain:0").answer().await.saying("100 a day");
    s.restart().await;
    s.model.queue("Ask @Boyu.");
    let (answer, _) = exchange(&s, &s.alice, "@Lingfeng hello").await;
    s.alice.says("@Lingfeng again");
    s.room.notice().await.saying("daily token limit");
    s.alice.uses_menu("Why?", &answer).answer().await.saying("the 0 turns that one person's line allows");
    s.admin.runs("/teahouse limits daily_tokens:0").answer().await.saying("the operator's limit");
    exchange(&s, &s.alice, "@Lingfeng and now?").await;

    s.server.open_commands_to_everyone();
    s.alice.runs("/teahouse limits chain:9").answer().await.saying("Manage Server");
    s.alice.runs("/scene leave").answer().await.saying("Manage Messages");
    s.end().await;
}

#[tokio::test]
async fn channels_are_denied_and_allowed_singly_or_by_category() {
    let s = small_room().await;
    let (category, inside) = (s.server.channel("Stories", ChannelKind::Category), s.server.room("inside"));
    inside.move_into(&category);
    let rule = async |change: &str, id: u64| s.admin.runs(&format!("/teahouse channels {change}:{id}")).answer().await;

    rule("deny", category.id).await.saying(&format!("everywhere but in <#{}>", category.id));
    let alice = s.alice.at(&s.alice.at(&inside).starts_thread("aside"));
    let unheard = alice.says("@Lingfeng hello");
    alice.uses_menu("Why?", &unheard).answer().await.saying("not allowed in this channel");
    rule("allow", category.id).await.saying("in every channel");
    exchange(&s, &s.alice, "@Lingfeng hello").await;

    s.model.queue(Reply::text("It all began long ago. ").stall());
    s.alice.says("@Lingfeng tell us everything");
    s.room.sees_writing("Lingfeng").await;
    rule("allow", category.id).await.saying(&format!("only in <#{}>", category.id));
    s.room.hears("Lingfeng").await;
    s.alice.says("@Lingfeng saffron");
    exchange(&s, &alice, "@Lingfeng hello again").await;
    s.room.stays_quiet().await;
    assert_eq!(s.database.places_holding(SECRET).await, [""; 0]);
    s.end().await;
}

#[tokio::test]
async fn doctor_names_what_is_missing_and_how_to_grant_it() {
    let s = small_room().await;
    s.model.respond(|_| "ready");
    let doctor = async || s.admin.runs("/teahouse doctor").answer().await;
    s.room.stays_quiet().await;
    doctor().await.saying("All is well").saying("Lingfeng, Boyu, Haotian");

    s.room.add_foreign_webhooks(10);
    s.server.delete_role("Boyu");
    doctor().await.saying("hold 10 of this channel's 15").saying("not in the @ picker: Boyu.");
    s.room.add_foreign_webhooks(5);
    doctor().await.saying("hold all 15");

    s.room.deny(Permissions::MANAGE_WEBHOOKS | Permissions::SEND_MESSAGES);
    s.server.revoke(Permissions::MANAGE_ROLES);
    s.admin.runs("/scene cast remove:all").answer().await;
    s.admin.runs(&format!("/teahouse channels deny:{}", s.room.id)).answer().await;
    let report = doctor().await.saying("**Send Messages**").saying("**Manage Webhooks**").saying("**Manage Roles**");
    let report = report.saying("/scene cast").saying("/teahouse channels").saying(&format!("<#{}>", s.room.id));
    assert!(report.is_private() && !report.text.contains("Attach Files"));

    s.room.deny(Permissions::VIEW_CHANNEL);
    assert!(!doctor().await.saying("**View Channel**").text.contains("Send Messages"));
    s.end().await;
}

#[tokio::test]
async fn a_roleplay_does_not_bring_personas_back_to_a_channel_they_were_sent_from() {
    let s = small_room().await;
    s.admin.runs("/scene leave").answer().await;
    s.alice.runs("/roleplay task:Plan a picnic").answer().await.saying("have left this channel");
    s.end().await;
}
