//! `teahouse chat`.

use futures_util::FutureExt;

use super::Room;
use super::keyboard::{Input, Keyboard};
use crate::domain::say;
use crate::engine::floor::is_exit;

pub async fn chat(room: &Room, open_floor: bool) -> anyhow::Result<()> {
    let (app, screen, language) = (&room.app, &room.terminal.screen, room.terminal.language);
    let mut keyboard = Keyboard::new(screen.clone())?;
    if keyboard.is_live() {
        screen.note(&app.visit(room.place, move |hub| hub.describe_cast(language).boxed()).await?);
        screen.note(&say!(language, help::terminal));
    }
    if open_floor {
        let caller = room.caller();
        app.visit(room.place, |hub| hub.open_floor(caller, None).boxed()).await?;
    }
    loop {
        if !keyboard.is_live() {
            tokio::select! {
                quiet = room.quiet() => quiet?,
                () = keyboard.interrupted() => return Ok(()),
            }
        }
        match keyboard.next().await? {
            Input::Line(line) if is_exit(&line) && !floor_is_open(room).await? => return Ok(()),
            Input::Line(line) => room.say(line).await?,
            Input::Interrupt if keyboard.is_live() && room.stop().await? => {}
            Input::Interrupt | Input::End => return Ok(()),
        }
    }
}

async fn floor_is_open(room: &Room) -> crate::app::Result<bool> {
    room.app.visit(room.place, |hub| async { Ok(hub.floor_is_open()) }.boxed()).await
}
