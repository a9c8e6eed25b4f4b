//! `teahouse roleplay` and `teahouse panel`: lines steer, the first interrupt wraps up and the second stops.

use anyhow::bail;

use super::Room;
use super::keyboard::{Input, Keyboard};
use crate::app::Error;
use crate::app::commands::{AdmitTeam, PressButton, StartTeam, TeamEnding, TeamRequest};
use crate::engine::team::{Button, Ending};

pub async fn run_team(room: &Room, request: TeamRequest) -> anyhow::Result<()> {
    let caller = room.caller();
    let mut keyboard = Keyboard::new(room.terminal.screen.clone())?;
    let team = room.app.run_command(room.place, AdmitTeam { caller: caller.clone(), request }).await?;
    room.app.run_command(room.place, StartTeam { caller, team, in_place: true }).await?;

    let mut on_interrupt = Button::WrapUp;
    let mut over = std::pin::pin!(room.quiet());
    loop {
        let input = tokio::select! {
            biased;
            over = &mut over => break over?,
            input = keyboard.next() => input?,
        };
        match input {
            Input::Line(line) if room.decide_call(&line).await? => {}
            Input::Line(line) if is_skip(&line) && press(room, Button::Skip).await? => {}
            Input::Line(line) => room.say(line).await?,
            Input::Interrupt => drop(press(room, std::mem::replace(&mut on_interrupt, Button::Stop)).await?),
            Input::End => {}
        }
    }

    room.terminal.check_files()?;
    match room.app.run_command(room.place, TeamEnding).await? {
        Some(Ending::Model(_)) => bail!("The run ended early because the model failed."),
        _ => Ok(()),
    }
}

fn is_skip(line: &str) -> bool {
    ["skip", "跳过"].contains(&line.trim().to_lowercase().as_str())
}

/// Whether the button applied.
async fn press(room: &Room, button: Button) -> Result<bool, Error> {
    match room.app.run_command(room.place, PressButton { caller: room.caller(), button, message: None }).await {
        Err(Error::Refused(_)) => Ok(false),
        pressed => pressed.map(|()| true),
    }
}
