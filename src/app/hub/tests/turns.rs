//! The turn pipeline on its own.

use super::server::Server;
use crate::app::frontend::Voice;
use crate::app::hub::job::{Display, Generated, Job, JobResult, Target, TurnSpec};
use crate::app::hub::journal::Effect;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{Owner, TurnNews, Turns};
use crate::domain::{
    Cause, MessageId, Name, Outcome, PersonaId, Prompt, Timestamp, Turn, TurnRequest, TurnState, Usage, UserId,
};

#[test]
fn hidden_turns_run_side_by_side_and_end_in_any_order_with_nothing_posted() {
    let (server, mut room, mut turns) = (Server::new(), Room::default(), Turns::default());
    let cx = server.context(Timestamp::default());
    let ids = ["Ada", "Boyu"].map(|name| {
        let voice = Voice { id: PersonaId::of_file(name), name: Name::new(name).unwrap(), avatar: None };
        let turn =
            Turn::new(TurnRequest::new(voice.id.clone(), MessageId(1), Cause::Team, UserId(7)), TurnState::Queued);
        let id = turns.begin(
            &cx,
            &mut room,
            Owner::Team,
            Target { turn, voice, names: Default::default(), max_messages: 1 },
            None,
        );
        let (model, prompt, display, speaker) = (None, Prompt::new("Vote."), Display::Hidden, Vec::new());
        let spec = TurnSpec {
            model,
            prompt,
            display,
            speaker,
            reserved: false,
            retry_if_empty: false,
            max_bytes: 100,
            question: None,
            room_for_results: None,
        };
        turns.generate(&cx, &mut room, id, spec);
        id
    });

    assert!(matches!(&room.journal.take_effects()[..], [Effect::Save(records)] if records.len() == 2));
    room.journal.batch_committed();
    let calls = room.journal.take_effects();
    assert_eq!(calls.len(), 2);
    for (call, id) in calls.into_iter().zip(ids).rev() {
        let Effect::Start(job, Job::Generate(generation)) = call else { panic!("not a model call") };
        let generated = Generated {
            turn: generation.target.turn,
            calls: None,
            are_tools_unsupported: false,
            text: "Aye.".into(),
            cut: String::new(),
            usage: Usage::default(),
            failure: None,
        };
        turns.job_ended(&cx, &mut room, job, JobResult::Generated(Box::new(generated)));
        let event = turns.take_event().unwrap();
        assert!(event.id == id && matches!(event.news, TurnNews::Generated { text, .. } if text == "Aye."));
        turns.show(&cx, &mut room, id, String::new(), Outcome::Answered);
        assert!(matches!(turns.take_event().unwrap().news, TurnNews::Ended(ended) if ended.line.is_none()));
    }
    turns.advance(&cx, &mut room);
    assert!(turns.is_idle() && matches!(&room.journal.take_effects()[..], [Effect::Save(_)]));
}
