//! The pieces that a command's definition is made of. Names are the same in every language, and
//! `text/commands.toml` describes them.

use serenity::all::CommandOptionType::{Integer, String as Text, SubCommand};
use serenity::all::{CommandOptionType, CommandType, CreateCommand, CreateCommandOption};

use crate::domain::Language;

const CHINESE_LOCALES: [&str; 2] = ["zh-CN", "zh-TW"];

/// An entry of `text/commands.toml`, in whichever language is asked for.
type Description = fn(Language) -> String;

/// `about!(key)` is the description under `[key]`.
macro_rules! about {
    ($key:ident) => {
        |language| $crate::domain::say!(language, commands::$key)
    };
}
pub(super) use about;

pub fn command(name: &str, about: Description, options: impl Into<Vec<CreateCommandOption>>) -> CreateCommand {
    let command = CreateCommand::new(name).description(about(Language::English)).set_options(options.into());
    CHINESE_LOCALES.into_iter().fold(command, |it, locale| it.description_localized(locale, about(Language::Chinese)))
}

pub fn menu(name: &str) -> CreateCommand {
    CreateCommand::new(name).kind(CommandType::Message)
}

pub fn sub(
    name: &str,
    about: Description,
    options: impl IntoIterator<Item = CreateCommandOption>,
) -> CreateCommandOption {
    option(SubCommand, name, about).set_sub_options(options)
}

pub fn option(kind: CommandOptionType, name: &str, about: Description) -> CreateCommandOption {
    let option = CreateCommandOption::new(kind, name, about(Language::English));
    CHINESE_LOCALES.into_iter().fold(option, |it, locale| it.description_localized(locale, about(Language::Chinese)))
}

pub fn completed(name: &str, about: Description) -> CreateCommandOption {
    option(Text, name, about).set_autocomplete(true)
}

pub fn text_within(name: &str, about: Description, chars: usize) -> CreateCommandOption {
    option(Text, name, about).max_length(chars.try_into().unwrap_or(u16::MAX))
}

pub fn one_of<'c>(name: &str, about: Description, choices: impl IntoIterator<Item = &'c str>) -> CreateCommandOption {
    choices.into_iter().fold(option(Text, name, about), |option, choice| option.add_string_choice(choice, choice))
}

pub fn number(name: &str, about: Description, least: u64) -> CreateCommandOption {
    option(Integer, name, about).min_int_value(least)
}
