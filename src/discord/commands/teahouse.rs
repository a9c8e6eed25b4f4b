//! `/teahouse`.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Boolean, Channel, Role, String as Text, User};
use serenity::all::{ChannelType, CreateCommand, Permissions};

use super::options::{about, command, number, one_of, option, sub};
use super::{Answer, Interaction, doctor};
use crate::app::{App, Error, LimitChanges, ModerationChanges, Result};
use crate::domain::say;

pub fn definition() -> CreateCommand {
    use ChannelType::{Category, Forum, News, Stage, Voice};
    let limits = [
        number("daily_tokens", about!(limits_daily_tokens), 0),
        number("member_share", about!(limits_member_share), 1).max_int_value(100),
        number("member_turns", about!(limits_member_turns), 1),
        number("chain", about!(limits_chain), 0),
        number("roleplays", about!(limits_roleplays), 0),
    ];
    let channels = [option(Channel, "allow", about!(channels_allow)), option(Channel, "deny", about!(channels_deny))]
        .map(|option| option.channel_types(vec![ChannelType::Text, News, Forum, Voice, Stage, Category]));
    let moderation = [
        option(Channel, "log", about!(moderation_log)).channel_types(vec![ChannelType::Text]),
        option(Text, "words", about!(moderation_words)),
        option(Boolean, "links", about!(moderation_links)),
        option(User, "block", about!(moderation_block)),
        option(User, "unblock", about!(moderation_unblock)),
        option(Role, "creators", about!(moderation_creators)),
        one_of("clear", about!(moderation_clear), ["log", "words", "creators"]),
    ];
    let subcommands = [
        sub("doctor", about!(doctor), []),
        sub("usage", about!(usage), []),
        sub("limits", about!(limits), limits),
        sub("channels", about!(channels), channels),
        sub("moderation", about!(moderation), moderation),
    ];
    command("teahouse", about!(teahouse), subcommands).default_member_permissions(Permissions::MANAGE_GUILD)
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (server, language) = (interaction.place.server, interaction.language);
    if !interaction.may(Permissions::MANAGE_GUILD) {
        return Err(Error::Refused(say!(language, rules::admins_only)));
    }
    let text = match interaction.path.as_str() {
        "teahouse doctor" => doctor::report(app, interaction).await,
        "teahouse usage" => app.report_usage(server, language).await,
        "teahouse limits" => {
            let [daily_tokens, member_share, member_turns, chain, roleplays] =
                ["daily_tokens", "member_share", "member_turns", "chain", "roleplays"]
                    .map(|it| interaction.integer(it));
            let changes = LimitChanges { daily_tokens, member_share, member_turns, chain, roleplays };
            app.change_limits(server, changes, &interaction.caller()).await
        }
        "teahouse channels" => {
            let changes = ["allow", "deny"].map(|name| interaction.channel(name));
            app.change_channels(server, changes, &interaction.caller()).await
        }
        "teahouse moderation" => {
            let clears = |setting| interaction.text("clear") == Some(setting);
            let changes = ModerationChanges {
                log: interaction.channel("log").map(Some).or(clears("log").then_some(None)),
                words: interaction.owned("words").or(clears("words").then(String::new)),
                links: interaction.flag("links"),
                block: interaction.user("block"),
                unblock: interaction.user("unblock"),
                creators: interaction.id_in("creators").map(Some).or(clears("creators").then_some(None)),
            };
            app.change_moderation(server, changes, &interaction.caller()).await
        }
        _ => Err(interaction.unknown()),
    };
    text.map(Answer::from)
}
