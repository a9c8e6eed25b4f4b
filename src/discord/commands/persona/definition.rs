//! `/persona` and `/mypersona` as Discord lists them.

use serenity::all::CommandOptionType::{Attachment, String as Text};
use serenity::all::{CreateCommand, CreateCommandOption, Permissions};

use crate::cards::Format;
use crate::discord::commands::options::{about, command, completed, one_of, option, sub, text_within};
use crate::domain::limits::NAME_CHARS;

pub fn definition() -> CreateCommand {
    let details = |name| {
        let for_admins = [completed("model", about!(persona_model)), option(Text, "tools", about!(persona_tools))];
        details(name).into_iter().chain(for_admins)
    };
    let format = one_of("format", about!(persona_export_format), Format::ALL.map(Format::extension));
    let subcommands = [
        sub("add", about!(persona_add), details(name())),
        sub("edit", about!(persona_edit), details(which()).chain([rename()])),
        sub("draft", about!(persona_draft), [option(Text, "idea", about!(persona_draft_idea)).required(true)]),
        sub("list", about!(persona_list), []),
        sub("show", about!(persona_show), [which()]),
        sub("remove", about!(persona_remove), [which()]),
        sub("restore", about!(persona_restore), [which()]),
        sub("import", about!(persona_import), import()),
        sub("export", about!(persona_export), [which(), format]),
    ];
    command("persona", about!(persona), subcommands).default_member_permissions(Permissions::MANAGE_GUILD)
}

pub fn definition_of_mine() -> CreateCommand {
    let subcommands = [
        sub("add", about!(mypersona_add), details(name())),
        sub("edit", about!(mypersona_edit), details(which()).into_iter().chain([rename()])),
        sub("import", about!(mypersona_import), import()),
        sub("remove", about!(mypersona_remove), [which()]),
        sub("list", about!(mypersona_list), []),
    ];
    command("mypersona", about!(mypersona), subcommands)
}

fn name() -> CreateCommandOption {
    text_within("name", about!(persona_name), NAME_CHARS).required(true)
}

fn which() -> CreateCommandOption {
    completed("name", about!(persona_which)).required(true)
}

fn rename() -> CreateCommandOption {
    text_within("rename", about!(persona_rename), NAME_CHARS)
}

fn details(name: CreateCommandOption) -> [CreateCommandOption; 4] {
    [
        name,
        option(Text, "prompt", about!(persona_prompt)),
        option(Text, "aliases", about!(persona_aliases)),
        option(Attachment, "avatar", about!(persona_avatar)),
    ]
}

fn import() -> [CreateCommandOption; 2] {
    [
        option(Attachment, "file", about!(persona_import_file)).required(true),
        completed("name", about!(persona_import_name)),
    ]
}
