//! The work that a hub asks the runner to do, and the results that come back. All of it is plain data.

use std::sync::Arc;

use crate::app::event::{Attachment, IncomingMessage};
use crate::app::frontend::{FrontendError, HistoryPage, Notice, Voice};
use crate::app::library::LookUp;
use crate::app::model_caller::Failure;
use crate::domain::{
    HubId, Language, Line, MessageId, PassageId, Picture, Prompt, Source, Summary, ToolCalls, Turn, Usage, UserId,
};
use crate::engine::character::Character;
use crate::engine::mentions::Names;
use crate::engine::prompt::Knowledge;
use crate::engine::team::{Program, Talk, TestRun};
use crate::tools::{Output, SlowAction};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(pub u64);

pub enum Job {
    /// Look up the stored line of each of these messages.
    ReadLines(Vec<MessageId>),
    /// Look up a message in the hub from which this thread was started.
    ReadParentLine(HubId, MessageId),
    /// Look up the turn that wrote this line, and the turns that it asked for.
    ReadTurns(MessageId),
    ReadSummary,
    /// Search the library and the old lines.
    LookUp(Box<LookUp>),
    /// Read what was said in the channel just before it became a hub.
    ReadEarlierMessages {
        after: MessageId,
        before: MessageId,
        limit: usize,
    },
    /// Read the newest stored lines, and then the channel from the oldest of them or from `after`.
    CatchUp {
        after: MessageId,
        lines: u32,
        limit: usize,
    },
    ReadFiles(Box<FileReading>),
    /// Do the slow work before a prompt: index the persona's lore, wait for its MCP servers to start, and download and
    /// scale these pictures.
    Prepare {
        character: Arc<Character>,
        pictures: Vec<String>,
    },
    /// Find the messages that an interrupted turn had posted.
    FindMessages(Box<Target>),
    /// Fetch what the prompt of a team's step needs.
    Gather(Box<Gathering>),
    /// Run the tests of a team's program.
    Test(Box<Program>, Language),
    Generate(Box<Generation>),
    RunTool(Box<ToolRun>),
    Deliver(Box<Delivery>),
    Notify(Box<Notice>, Placement),
    Summarise(Box<SummaryJob>),
    /// Save that an opted-out member was told how to opt back in.
    MarkReminded(UserId),
}

pub enum JobResult {
    Lines(Vec<(MessageId, Option<Line>)>),
    ParentLine(Option<Box<Line>>),
    Turns(Box<TurnsOfLine>),
    Summary(Summary),
    LookedUp(Box<Knowledge>),
    EarlierMessages(Vec<IncomingMessage>),
    /// No `page` means that the channel's history cannot be read.
    CaughtUp {
        lines: Vec<Line>,
        page: Option<HistoryPage>,
    },
    /// By URL.
    Files(Vec<(String, ReadFile)>),
    /// The pictures that could be read, by URL.
    Prepared(Vec<(String, Picture)>),
    Found(Box<Turn>),
    Gathered(Box<Gathered>),
    Tested(TestRun),
    Generated(Box<Generated>),
    /// Its files have been posted.
    ToolRan(Box<Output>),
    Delivered(Box<Delivered>),
    /// The message that now shows the notice.
    Notified(MessageId),
    /// `None` if no summary could be written.
    Summarised(Option<String>),
    Done,
    Failed(FrontendError),
}

#[derive(Default)]
pub struct TurnsOfLine {
    pub written_by: Option<Turn>,
    pub asked_for: Vec<Turn>,
    /// What their prompts held of the library, as far as it is still there.
    pub sources: Vec<Source>,
}

pub struct Gathering {
    /// If a persona speaks: its lore is indexed, and its MCP servers are waited for.
    pub character: Option<Arc<Character>>,
    /// The most important first.
    pub look_ups: Vec<LookUp>,
    pub talk: Option<Talk>,
}

#[derive(Default)]
pub struct Gathered {
    pub knowledge: Knowledge,
    pub talk: Vec<Line>,
}

/// Downloads a message's files, and reads as much of them as a prompt can hold.
pub struct FileReading {
    pub files: Vec<Attachment>,
    /// The message's own text, by which the passages of a long file are chosen.
    pub question: String,
    /// For all the files together.
    pub tokens: usize,
    pub language: Language,
}

#[derive(Default)]
pub struct ReadFile {
    /// The file as its line shows it. `None` if it could not be read.
    pub text: Option<String>,
    /// For its sender: what of it was not read, and why.
    pub notes: Vec<String>,
    /// Another try might work.
    pub was_not_fetched: bool,
}

/// Where a turn's text goes, and under whose name.
#[derive(Clone)]
pub struct Target {
    /// Its `messages` are written over before new ones are posted.
    pub turn: Turn,
    pub voice: Voice,
    /// The personas and the people whom the text can mention.
    pub names: [Arc<Names>; 2],
    pub max_messages: usize,
}

/// One model call, with its retries.
pub struct Generation {
    pub target: Target,
    pub spec: TurnSpec,
    /// The generation of the round before, whose drafts the messages are showing.
    pub drafts: Option<JobId>,
}

/// What chat or a team wants from the model in one turn.
#[derive(Clone)]
pub struct TurnSpec {
    /// A name from the models file, or `None` for the default model.
    pub model: Option<String>,
    pub prompt: Prompt,
    pub display: Display,
    /// The speaker's own names, which are stripped from the front of the reply.
    pub speaker: Vec<String>,
    /// Its tokens were set aside earlier, so the caps do not stop it.
    pub reserved: bool,
    pub retry_if_empty: bool,
    pub max_bytes: usize,
    /// The message that the answer links to, if somebody else speaks in between.
    pub question: Option<MessageId>,
    /// How many tokens tool calls and their results may add to the prompt. With `None`, a model's calls are ignored.
    pub room_for_results: Option<usize>,
}

#[derive(Clone)]
pub enum Display {
    /// Drafts are shown while the reply grows. The function turns the reply so far into what people see.
    Stream(Arc<dyn Fn(&str) -> String + Send + Sync>),
    /// Only that somebody is typing shows.
    Hidden,
    /// Not even that, because nothing may come of it.
    Unnoticed,
}

pub struct Generated {
    /// The target's turn, with the messages that its drafts are in.
    pub turn: Turn,
    /// The reply, as far as it got.
    pub text: String,
    /// Lines that the model went on to write for other speakers.
    pub cut: String,
    pub usage: Usage,
    pub failure: Option<Failure>,
    /// The tools that the reply ends by calling.
    pub calls: Option<ToolCalls>,
    /// The model would not take the prompt's tools, and answered without them.
    pub are_tools_unsupported: bool,
}

pub struct ToolRun {
    pub action: SlowAction,
    /// The page's address is in no recent line, so it is opened only if a person posted it in an older one.
    pub search_old_lines: bool,
    pub language: Language,
    /// Who called it.
    pub speaker: String,
}

/// Makes a turn's messages show its final text.
pub struct Delivery {
    pub target: Target,
    pub content: Content,
    /// Plain lines to go under the text.
    pub small_print: String,
    /// The passages that the text may cite, from `[1]` on. The small print also names those that it does.
    pub citable: Vec<PassageId>,
    pub language: Language,
    /// The generation whose drafts the messages are showing.
    pub drafts: Option<JobId>,
    /// The turn may have posted messages that its record does not list.
    pub search_first: bool,
    /// Cancelling it changes its content to [`Content::AsShown`]. Otherwise it goes on regardless, because half of a
    /// reroll or an edit would leave neither the old text nor the new one.
    pub is_cancellable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Empty text removes the messages.
    Text(String),
    /// Keep what people can see already, mark it as unfinished, and post nothing more.
    AsShown,
}

pub struct Delivered {
    /// The target's turn, with the messages that it has now.
    pub turn: Turn,
    /// The text that those messages show.
    pub shown: Result<String, FrontendError>,
    /// A message that should have been removed could not be, as when its webhook is gone.
    pub left_behind: bool,
    /// The text needs more than `max_messages`, so its end is not shown.
    pub is_clipped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    New,
    /// Change this earlier notice. It fails if that one is gone.
    Over(MessageId),
    /// Delete this earlier notice, and post a new one.
    InsteadOf(MessageId),
}

/// Adds the lines from `so_far.before` up to `before` to the summary.
pub struct SummaryJob {
    pub so_far: Summary,
    pub before: MessageId,
    pub language: Language,
    /// The size of a prompt, in tokens.
    pub budget: usize,
    /// Who pays if no member wrote any of the lines.
    pub asker: Option<UserId>,
}
