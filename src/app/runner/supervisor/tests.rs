use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::mpsc;

use crate::app::event::{Author, Event, IncomingMessage, Piece};
use crate::app::frontend::{
    ChannelInfo, Enrolment, Frontend, FrontendError, FrontendSettings, HistoryPage, Markup, Notice, Post, Voice,
};
use crate::app::{App, Parts};
use crate::domain::{Env, HubId, MessageId, Place, Posted, ServerId, Timestamp, UserId};
use crate::llm::scripted::ModelServer;

/// Panics whenever it is asked to show the word "boom", and reports all else that it shows.
struct Brittle {
    shown: mpsc::UnboundedSender<(u64, String)>,
    last_id: AtomicU64,
    is_down: AtomicBool,
}

impl Brittle {
    fn next_id(&self) -> MessageId {
        MessageId(self.last_id.fetch_add(1, Ordering::Relaxed))
    }

    fn show(&self, place: Place, text: &str, draft: bool) {
        assert!(!text.contains("boom"), "the frontend broke");
        if !draft {
            self.shown.send((place.hub.0, text.to_owned())).unwrap();
        }
    }
}

#[async_trait]
impl Frontend for Brittle {
    fn settings(&self) -> FrontendSettings {
        FrontendSettings {
            message_chars: 2000,
            draft_interval: Duration::ZERO,
            private: true,
            draws_markdown: false,
            is_attended: false,
        }
    }

    async fn channel_info(&self, _: Place) -> Result<ChannelInfo, FrontendError> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err(FrontendError::Unavailable("down".into()));
        }
        Ok(ChannelInfo { can_speak: true, ..ChannelInfo::default() })
    }

    async fn enrol(&self, _: ServerId, _: Enrolment) {}

    async fn prepare(&self, _: Place, _: &Voice) {}

    async fn typing(&self, _: Place) {}

    async fn post(&self, place: Place, _: &Voice, post: &Post) -> Result<Posted, FrontendError> {
        self.show(place, &post.text, post.draft);
        Ok(Posted { id: self.next_id(), via: None })
    }

    async fn edit(&self, place: Place, _: &Voice, _: Posted, post: &Post) -> Result<(), FrontendError> {
        self.show(place, &post.text, post.draft);
        Ok(())
    }

    async fn delete(&self, _: Place, _: Posted) -> Result<(), FrontendError> {
        Ok(())
    }

    async fn find(&self, _: Place, _: &Voice, _: MessageId) -> Result<Vec<Posted>, FrontendError> {
        Ok(Vec::new())
    }

    async fn notify(&self, place: Place, notice: &Notice) -> Result<MessageId, FrontendError> {
        self.show(place, &notice.text, false);
        Ok(self.next_id())
    }

    async fn revise(&self, _: Place, _: MessageId, _: &Notice) -> Result<(), FrontendError> {
        Ok(())
    }

    async fn history(
        &self,
        _: Place,
        _: MessageId,
        _: Option<MessageId>,
        _: usize,
    ) -> Result<Option<HistoryPage>, FrontendError> {
        Ok(None)
    }

    async fn download(&self, _: &str, _: usize) -> Result<Vec<u8>, FrontendError> {
        Err(FrontendError::TooLarge)
    }

    fn format_markup(&self, _: Place, _: Markup<'_>) -> Option<String> {
        None
    }
}

struct House {
    app: Arc<App>,
    frontend: Arc<Brittle>,
    shown: mpsc::UnboundedReceiver<(u64, String)>,
    model: ModelServer,
    _folder: tempfile::TempDir,
}

impl House {
    async fn open() -> Self {
        let (model, folder) = (ModelServer::start(), tempfile::tempdir().unwrap());
        let database = ("DATABASE_URL", format!("sqlite://{}", folder.path().join("teahouse.db").display()));
        let env: Env = model.env().into_iter().chain([database]).collect();
        let (sender, shown) = mpsc::unbounded_channel();
        let frontend = Arc::new(Brittle {
            shown: sender,
            last_id: MessageId::at(Timestamp::now()).0.into(),
            is_down: false.into(),
        });
        let app = App::start(Parts::open(&env).await.unwrap(), frontend.clone()).await.unwrap();
        Self { app, frontend, shown, model, _folder: folder }
    }

    /// Queues `replies`, and returns once the model has had a request.
    async fn ask(&self, hub: u64, replies: &[&str]) {
        for &reply in replies {
            self.model.queue(reply);
        }
        self.mention(hub).await;
        self.model.next_request().await;
    }

    async fn mention(&self, hub: u64) {
        let heard = IncomingMessage {
            id: self.frontend.next_id(),
            author: Author::Person { id: UserId(7), moderator: false },
            name: "Alice".into(),
            pieces: vec![Piece::Text("@Lingfeng hello".into())],
            attachments: Vec::new(),
            reply_to: None,
            edited: None,
        };
        self.app.handle(Event::Said(Place { server: ServerId(1), hub: HubId(hub) }, heard)).await.unwrap();
    }

    async fn sees(&mut self, hub: u64, text: &str) {
        let shown = tokio::time::timeout(Duration::from_secs(30), self.shown.recv()).await.unwrap();
        assert_eq!(shown, Some((hub, text.to_owned())));
    }
}

#[tokio::test]
async fn a_panic_costs_neither_another_hubs_answer_nor_its_own() {
    let mut house = House::open().await;
    house.ask(1, &["It goes boom."]).await;
    house.model.respond(|_| "All is well.");
    house.ask(2, &[]).await;
    let mut hubs = Vec::new();
    for _ in 0..2 {
        hubs.extend(tokio::time::timeout(Duration::from_secs(30), house.shown.recv()).await.unwrap());
    }
    hubs.sort();
    assert_eq!(hubs, [1, 2].map(|hub| (hub, "All is well.".to_owned())));
}

#[tokio::test]
async fn a_turn_that_always_panics_is_dropped_and_the_hub_goes_on() {
    let mut house = House::open().await;
    house.ask(1, &["It goes boom.", "It goes boom again."]).await;
    house.sees(1, "That did not go through. Try again in a moment.").await;
    house.ask(1, &["All is well."]).await;
    house.sees(1, "All is well.").await;
}

#[tokio::test]
async fn a_hub_that_keeps_failing_gives_up_and_the_next_line_wakes_it() {
    let mut house = House::open().await;
    house.frontend.is_down.store(true, Ordering::Relaxed);
    house.mention(1).await;
    tokio::time::pause();
    tokio::time::sleep(Duration::from_mins(9)).await;
    assert_eq!(house.app.metrics.active_hubs.get(), 1);
    tokio::time::sleep(Duration::from_mins(11)).await;
    assert_eq!(house.app.metrics.active_hubs.get(), 0);
    tokio::time::resume();

    house.frontend.is_down.store(false, Ordering::Relaxed);
    house.ask(1, &["All is well."]).await;
    house.sees(1, "All is well.").await;
}
