//! Runs told as conversations. Every step goes through JSON, as it does in the program.

mod checking;
mod endings;
mod prompts;
mod reading;

use super::*;
use crate::domain::{Language, Name, UserId};
use crate::engine::team::testing::{DONE, persona, reloaded, setting, whole_text};
use crate::engine::team::{BriefError, Closing, Ending, Failure, Part};

const SUMMARY: &str = "Jazz from seven.";

fn brief() -> Brief {
    let role = |name: &str| Some(Part::Role(name.into()));
    Brief { task: "Plan a rose night".into(), assistant: role("Marketer"), user: role("Owner"), ..Brief::default() }
}

struct Run(Roleplay);

impl Run {
    fn new() -> Self {
        Self::of(brief())
    }

    fn of(brief: Brief) -> Self {
        Self(Roleplay::new(brief, Language::English).unwrap())
    }

    fn reload(&mut self) {
        self.0 = reloaded(&self.0);
    }

    fn prompt(&self) -> String {
        whole_text(&self.0.write_prompt(&setting(8000)).prompt)
    }

    #[track_caller]
    fn replies(&mut self, name: &str, reply: &str) -> Verdict {
        let Step::Ask(asks) = self.0.step() else { panic!("{name} is not asked: {:?}", self.0.step()) };
        assert_eq!(asks[0].called, name);
        let prompt = self.prompt();
        assert!(prompt.starts_with(&format!("You are {name}")) || prompt.starts_with(&format!("你是{name}")));
        self.0.basics.spend(100);
        let verdict = self.0.take(&Report::Answer(reply.into()));
        self.0.begin_step();
        self.reload();
        verdict
    }

    /// A reply that is accepted. Returns what people see, having checked that streaming only led up to it.
    #[track_caller]
    fn says(&mut self, name: &str, reply: &str) -> String {
        let views: Vec<_> = reply.char_indices().map(|(end, _)| self.0.view(&reply[..end])).collect();
        let Verdict::Show(shown) = self.replies(name, reply) else { panic!("not shown: {reply}") };
        for (view, next) in views.iter().zip(views.iter().skip(1).chain([&shown])) {
            assert!(next.starts_with(view.as_str()), "{view:?} became {next:?}");
        }
        shown
    }

    #[track_caller]
    fn is_corrected(&mut self, name: &str, reply: &str) {
        assert_eq!(self.replies(name, reply), Verdict::Retry, "{reply}");
    }

    #[track_caller]
    fn is_hidden(&mut self, name: &str, reply: &str) {
        assert_eq!(self.replies(name, reply), Verdict::Hide, "{reply}");
    }

    #[track_caller]
    fn instructs(&mut self) {
        self.says("Owner", &format!("Instruction: Plan hour {}.\nInput: None", self.0.rounds() + 1));
    }

    #[track_caller]
    fn solves(&mut self) {
        self.says("Marketer", &format!("Solution: Jazz set {}.\nNext request.", self.0.rounds() + 1));
    }

    #[track_caller]
    fn round(&mut self) {
        self.instructs();
        self.solves();
    }

    fn hears(&mut self, id: u64, text: &str, steers: bool) {
        self.0.hear(Remark { id: MessageId(id), owner: UserId(id), name: "Ann".into(), text: text.into(), steers });
        self.reload();
    }

    #[track_caller]
    fn presses(&mut self, button: Button) {
        assert!(self.0.press(button));
        self.reload();
    }

    #[track_caller]
    fn closes(&mut self) -> Closing {
        let Step::Close(closing) = self.0.step() else { panic!("not closing: {:?}", self.0.step()) };
        self.0.closed();
        self.reload();
        assert_eq!(self.0.step(), Step::Rest);
        closing
    }

    /// The writer is next, and the run closes with its result.
    #[track_caller]
    fn finishes(&mut self) -> Closing {
        assert!(matches!(self.0.step(), Step::Ask(asks) if asks[0].reserved));
        let Verdict::Show(result) = self.replies("Result Writer", SUMMARY) else { panic!("no result is shown") };
        let closing = self.closes();
        assert!(result.starts_with(SUMMARY));
        assert_eq!(closing.documents[0], ("result.md".into(), format!("{result}\n")));
        closing
    }

    /// Returns why it ended.
    #[track_caller]
    fn concludes(&mut self) -> String {
        self.finishes().text
    }
}

#[test]
fn the_flower_shop_runs_to_a_result_in_chinese() {
    let task = "整理出一个夏季玫瑰之夜的营销活动的策略".into();
    let mut run = Run::of(Brief { task, ask: true, specify: true, critic: true, ..Brief::default() });
    run.is_hidden("提问员", "先问几句：\n1. 预算是多少？\n- **在哪个城市？**\n这很重要。");
    assert_eq!(run.0.step(), Step::AskStarter(vec!["预算是多少？".into(), "**在哪个城市？**".into()]));
    run.hears(1, "三千元", true);
    run.presses(Button::Skip);
    run.is_hidden("选角导演", "专家：花店营销专员\n委托人：花店老板");
    run.is_corrected("任务细化员", &"玫".repeat(101));
    run.says("任务细化员", "策划一场玫瑰夜市。");
    assert_eq!(run.says("花店老板", "指令：写出初稿。\n输入：无"), "**指令：** 写出初稿。");
    run.says("花店营销专员", "解决方案：\n## 方案比较\n夜市胜过讲座。\n## 主题\n仲夏玫瑰。\n## 预算\n四千元。\n## 假设\n不下雨。\n下一个请求。");
    run.is_hidden("花店老板", DONE);
    run.says("评审", "1. 超出预算。");
    run.says("花店营销专员", "解决方案：\n## 预算\n两千九百元。");
    run.says("评审", "没有异议。");
    run.replies("成果撰写员", "办一场夜市。\n## 下一步\n订花。");
    let closing = run.closes();
    assert_eq!(run.0.status().text, "已进行 1 轮 · 1100 tokens · 已结束：任务完成。");
    let result =
        "办一场夜市。\n\n## 主题\n仲夏玫瑰。\n\n## 预算\n两千九百元。\n\n## 假设\n不下雨。\n\n## 下一步\n订花。\n";
    assert_eq!(closing.documents[0].1, result);
    insta::assert_snapshot!("transcript", closing.documents[1].1);
}

#[test]
fn with_no_question_nothing_is_waited_for_and_only_three_are_asked() {
    let mut run = Run::of(Brief { ask: true, ..brief() });
    let mut curious = Run(run.0.clone());
    run.is_hidden("Interviewer", "None.");
    assert!(!run.0.press(Button::Skip));
    run.round();
    curious.is_hidden("Interviewer", "Q1: When?\n(2) Where? \n?\n* How many (roughly)?\nWhy?");
    assert_eq!(curious.0.step(), Step::AskStarter(["When?", "Where?", "How many (roughly)?"].map(String::from).into()));
}

#[test]
fn a_saved_run_keeps_its_shape() {
    let mut run = Run::of(Brief { critic: true, ..brief() });
    run.round();
    run.hears(1, "The budget is $500", true);
    run.0.take(&Report::Failed(Failure::Model("It is down.".into())));
    insta::assert_snapshot!("saved", serde_json::to_string_pretty(&run.0).unwrap());
}

#[test]
fn a_bad_brief_is_explained_or_repaired() {
    let refusal = |brief| Roleplay::new(brief, Language::English).unwrap_err();
    assert_eq!(refusal(Brief { task: " \n".into(), ..brief() }), BriefError::EmptyTask);
    assert_eq!(refusal(Brief { rounds: Some(0), ..brief() }), BriefError::Rounds { rounds: 0, limit: 20 });
    assert_eq!(refusal(Brief { rounds: Some(21), ..brief() }), BriefError::Rounds { rounds: 21, limit: 20 });
    assert_eq!(refusal(Brief { user: Some(Part::Role("@:".into())), ..brief() }), BriefError::Nameless);
    let twice = refusal(Brief { assistant: Some(persona("Boyu")), user: Some(persona("Boyu")), ..brief() });
    assert!(twice.explain(Language::English).starts_with("Boyu cannot play both roles."));

    let role = Some(Part::Role("Discord Mod".into()));
    let run = Run::of(Brief { task: "风".repeat(200), assistant: role.clone(), user: role, ..brief() });
    let [assistant, user] = run.0.roles().try_into().unwrap();
    assert_eq!([assistant.actor.name.as_str(), user.actor.name.as_str()], ["Disc0rd Mod", "Disc0rd Mod 2"]);
    assert_ne!(assistant.actor.id, user.actor.id);
    assert!(run.prompt().contains("Discord Mod 2") && !(run.prompt() + &assistant.prompt).contains("Disc0rd"));
    assert_eq!(run.0.basics.title().chars().count(), 100);
}

#[test]
fn helpers_that_fail_twice_are_done_without() {
    let mut run = Run::of(Brief { assistant: None, specify: true, plan: true, ..brief() });
    run.is_corrected("Casting Director", "Expert: the role");
    run.is_hidden("Casting Director", "Expert: ?\nClient: Banker");
    let long = format!("Host a jazz night. Then {}", "more ".repeat(50));
    run.is_corrected("Task Specifier", &long);
    assert_eq!(run.replies("Task Specifier", &long), Verdict::Show("Host a jazz night.".into()));
    run.is_corrected("Task Planner", "");
    run.is_hidden("Task Planner", "");
    run.instructs();
    run.says("Expert", "Jazz.");
}
