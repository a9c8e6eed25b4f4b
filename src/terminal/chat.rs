//! `teahouse chat`.

use super::keyboard::{Input, Keyboard};
use super::{Room, commands};
use crate::app::commands::{DescribeCast, FloorIsOpen, OpenFloor};
use crate::domain::say;
use crate::engine::floor::is_exit;

pub async fn chat(room: &Room, open_floor: bool) -> anyhow::Result<()> {
    let (app, screen, language) = (&room.app, &room.terminal.screen, room.terminal.language);
    let mut keyboard = Keyboard::new(screen.clone())?;
    if keyboard.is_live() {
        screen.note(&app.run_command(room.place, DescribeCast(language)).await?);
        screen.note(&say!(language, help::terminal));
    }
    if open_floor {
        app.run_command(room.place, OpenFloor { caller: room.caller(), topic: None }).await?;
    }
    loop {
        if !keyboard.is_live() {
            tokio::select! {
                quiet = room.quiet() => quiet?,
                () = keyboard.interrupted() => return Ok(()),
            }
        }
        if let Err(error) = room.terminal.check_files() {
            screen.note(&format!("{error:#}"));
        }
        match keyboard.next().await? {
            Input::Line(line) if is_exit(&line) && !app.run_command(room.place, FloorIsOpen).await? => return Ok(()),
            Input::Line(line) if room.decide_call(&line).await? || commands::run_if_command(room, &line).await? => {}
            Input::Line(line) => room.say(line).await?,
            Input::Interrupt if keyboard.is_live() && room.stop().await? => {}
            Input::Interrupt | Input::End => return Ok(()),
        }
    }
}
