//! What a model call was for, which is what its cost is booked under.

use super::PersonaId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Persona(PersonaId),
    /// Any role or helper of a roleplay that no persona plays.
    Roleplay,
    /// The same for a panel.
    Panel,
    Summary,
    PersonaDraft,
    /// Search by meaning.
    Embedding,
    /// The tiny calls with which `doctor` tries a model.
    Doctor,
}

impl Purpose {
    pub fn of_speaker(speaker: PersonaId) -> Self {
        match () {
            () if speaker.as_str().starts_with(Self::Panel.as_str()) => Self::Panel,
            () if speaker.is_part() => Self::Roleplay,
            () => Self::Persona(speaker),
        }
    }

    /// As it is stored, so none of these may change.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Persona(id) => id.as_str(),
            Self::Roleplay => "part:roleplay",
            Self::Panel => "part:panel",
            Self::Summary => "part:summary",
            Self::PersonaDraft => "part:draft",
            Self::Embedding => "part:embedding",
            Self::Doctor => "part:doctor",
        }
    }
}

/// Reads back what [`Purpose::as_str`] gave. Older rows name each part of a roleplay, such as `part:critic`.
impl From<String> for Purpose {
    fn from(stored: String) -> Self {
        let named = [Self::Summary, Self::PersonaDraft, Self::Embedding, Self::Doctor]
            .into_iter()
            .find(|purpose| purpose.as_str() == stored);
        named.unwrap_or_else(|| Self::of_speaker(stored.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stored_form_is_read() {
        let read =
            ["file:boyu", "part:summary", "part:draft", "part:critic", "part:roleplay"].map(|it| it.to_owned().into());
        let boyu = Purpose::Persona(PersonaId::of_file("boyu"));
        assert_eq!([boyu, Purpose::Summary, Purpose::PersonaDraft, Purpose::Roleplay, Purpose::Roleplay], read);
    }
}
