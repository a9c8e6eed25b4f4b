//! Whole runs, from the command to the result and the talk afterwards.

use super::*;

#[tokio::test]
async fn the_flower_shop_runs_to_a_result_in_chinese() {
    let s = Scenario::start().await;
    s.queue_replies(FLOWER_SHOP);
    let task = "整理出一个夏季玫瑰之夜的营销活动的策略";
    let thread = opens(&s.alice, &format!("/roleplay task:{task} assistant:花店营销专员 user:花店老板 {PLAIN}")).await;
    let closing = thread.closing().await.saying("任务完成");
    assert_eq!(
        thread.spoken(),
        [
            "任务细化员: 为年轻情侣策划一场七月的玫瑰夜市。",
            "花店老板: **指令：** 确定活动主题。",
            "花店营销专员: **解决方案：** 主题是仲夏玫瑰。",
            "成果撰写员: # 仲夏玫瑰\n七月的周六晚上七点开场。\n\n主题是仲夏玫瑰。",
        ]
    );
    assert_eq!(closing.button_labels(), ["继续"]);
    assert_eq!(closing.file("result.md").text(), format!("{}\n\n主题是仲夏玫瑰。\n", FLOWER_SHOP[4]));
    assert!(closing.file("transcript.md").text().contains("主题是仲夏玫瑰"));
    assert!(
        s.model.requests().iter().all(|request| request.system.starts_with("你是") && request.system.contains(task))
    );

    assert!(thread.name() == task && thread.thread().members.contains(&s.alice.id));
    let messages = thread.messages();
    let notifying: Vec<_> = messages.iter().filter(|it| !it.notified.is_nobody()).map(|it| it.id).collect();
    assert_eq!((notifying, closing.notified.users), (vec![closing.id], [s.alice.id].into()));
    let result = thread.message_saying("# 仲夏玫瑰").await;
    messages[0].clone().saying(task).saying(&format!("/{}/{}", thread.id, result.id)).saying("/privacy");
    s.end().await;
}

#[tokio::test]
async fn the_trading_bot_comes_with_its_source_files() {
    let s = Scenario::start().await;
    s.queue_replies(TRADING_BOT);
    let command = format!(
        "/roleplay task:Develop a trading bot assistant:Python Programmer user:Stock Trader code:Python {PLAIN}"
    );
    let closing = opens(&s.alice, &command).await.closing().await.saying("the task is done");
    let names: Vec<_> = closing.files.iter().map(|file| file.name.as_str()).collect();
    assert_eq!(names, ["result.md", "transcript.md", "feed.py", "bot.py"]);
    assert_eq!(closing.file("feed.py").text(), "def prices():\n    return [1, 2]\n");
    assert!(s.last_prompt_for("Python Programmer").contains("working Python code"));
    assert!(closing.file("result.md").text().contains("The code was not run."));
    s.end().await;
}

#[tokio::test]
async fn personas_keep_their_own_voice_and_face() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    let picked = s.server.role("Boyu").id;
    let command = format!("/roleplay task:Plan a rose night assistant:凌风 user:<@&{picked}> specify:false {PLAIN}");
    let thread = opens(&s.alice, &command).await;
    for name in ["Boyu", "Lingfeng"] {
        assert_eq!(thread.hears(name).await.webhook, Some(thread.webhook(name).id));
    }
    thread.closing().await.file("result.md");
    let (lingfeng, boyu) = (s.last_prompt_for("Lingfeng"), s.last_prompt_for("Boyu"));
    assert!(lingfeng.contains("three chancellors") && !lingfeng.contains("biscuit tin") && !lingfeng.contains(DONE));
    assert!(boyu.contains("biscuit tin") && !boyu.contains("three chancellors") && !boyu.contains("Next request"));
    s.end().await;
}

#[tokio::test]
async fn given_only_a_task_the_model_casts_the_roles() {
    let s = Scenario::start().await;
    s.queue_replies(["Expert: Event Planner\nClient: Florist", "Host a jazz evening among the roses."]);
    s.queue_rounds(1..=1);
    s.queue_ending();
    let thread = opens(&s.alice, &format!("/roleplay task:Plan a rose night {PLAIN}")).await;
    let mut faces = std::collections::HashSet::new();
    for name in ["Task Specifier", "Florist", "Event Planner", "Result Writer"] {
        assert!(faces.insert(thread.hears(name).await.face.unwrap()));
    }
    thread.closing().await.file("result.md");
    s.end().await;
}

#[tokio::test]
async fn a_plan_is_posted_and_reaches_both_roles() {
    let s = Scenario::start().await;
    s.model.queue("1. Pick the music\n2. Price the tickets");
    s.queue_rounds(1..=1);
    s.queue_ending();
    let thread = opens(&s.alice, &format!("{ROSE_NIGHT} plan:true")).await;
    thread.hears("Task Planner").await.saying("2. Price the tickets");
    thread.closing().await;
    assert!(["Owner", "Marketer"].iter().all(|name| s.last_prompt_for(name).contains("Price the tickets")));
    s.end().await;
}

#[tokio::test]
async fn afterwards_the_assistant_answers_the_starter_and_continue_takes_up_what_was_said() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.model.queue(RESULT);
    let thread = opens(&s.alice, &format!("{ROSE_NIGHT} rounds:1")).await;
    let closing = thread.closing().await.saying("round limit");
    let (alice, bob) = (s.alice.at(&thread), s.bob.at(&thread));

    s.queue_replies(["About $200.", "I love it."]);
    bob.says("nice work");
    alice.says("How much would a cellist cost?");
    thread.hears("Marketer").await.saying("About $200.");
    assert!(s.last_prompt_for("Marketer").contains("a rose for every guest"));
    bob.says("@Lingfeng @Owner happy?");
    thread.hears("Owner").await.saying("I love it.");
    s.has_heard(&thread).await;

    s.queue_rounds(2..=2);
    s.model.queue("# Rose night, with a cellist");
    alice.presses("Continue", &closing);
    let second = thread.closing().await;
    assert!(second.file("result.md").text().contains("with a cellist"));
    assert!(s.last_prompt_for("Owner").contains("How much would a cellist cost?"));
    assert!(thread.status("After round 2").await.id > closing.id);
    let result = thread.message_saying("# Rose night, with a cellist").await;
    thread.messages()[0].clone().saying(&result.id.to_string());
    s.end().await;
}

#[tokio::test]
async fn a_bad_request_is_explained_before_any_thread_is_made() {
    let s = Scenario::start().await;
    let twice = s.alice.runs("/roleplay task:Plan a feast assistant:Boyu user:博宇").answer().await;
    assert!(twice.saying("Boyu cannot play both roles").is_private());
    s.alice.runs("/roleplay task:Plan a feast user:@:").answer().await.saying("serve as a name");
    s.alice.runs("/roleplay task:\u{200B}").answer().await.saying("The task is empty");
    assert!(s.discord.requests_to(crate::support::Route::CreateThread).is_empty());
    s.end().await;
}

#[tokio::test]
async fn role_names_that_discord_refuses_are_repaired() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    let long = "a very patient owner ".repeat(10);
    let command = format!("/roleplay task:Grow my server assistant:Discord Moderator user:{long}specify:false {PLAIN}");
    let thread = opens(&s.alice, &command).await;
    assert!(thread.hears_anyone().await.author.name.starts_with("a very patient owner"));
    thread.hears("Disc0rd Moderator").await;
    thread.closing().await;
    s.model.queue("Gladly.");
    s.alice.at(&thread).says("Tell me more");
    thread.hears("Disc0rd Moderator").await;
    assert!(s.last_prompt_for("Discord Moderator").contains("Tell me more"));
    assert!(s.model.requests().iter().all(|request| !request.text().contains("Disc0rd")));
    s.end().await;
}

#[tokio::test]
async fn roles_autocomplete_to_personas_and_to_what_was_typed() {
    let s = Scenario::start().await;
    assert_eq!(s.alice.completes("/roleplay assistant:Ling").suggestions().await, ["Lingfeng", "Ling"]);
    assert_eq!(s.alice.completes("/roleplay user:").suggestions().await, ["Lingfeng", "Boyu", "Haotian"]);
    s.end().await;
}
