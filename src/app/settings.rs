//! The operator's settings for hubs and spending.

use std::num::NonZeroU16;
use std::time::Duration;

use crate::domain::{Currency, Env, SettingError, millionths};

#[derive(Clone, Debug)]
pub struct Settings {
    pub time_to_speak: Duration,
    pub concurrency: usize,
    pub daily_tokens: Option<u64>,
    pub total_daily_tokens: Option<u64>,
    /// In millionths.
    pub monthly_budget: Option<u64>,
    pub currency: Currency,
    pub retention: Option<Duration>,
    pub contact: Option<String>,
    pub privacy_url: Option<String>,
}

impl Settings {
    pub fn from_env(env: &Env) -> Result<Self, SettingError> {
        let limit = |name, default: u64| {
            let limit = env.parse(name, "a whole number, or 0 for no limit")?.unwrap_or(default);
            Ok::<_, SettingError>((limit > 0).then_some(limit))
        };
        let seconds = |value: &str| {
            let seconds = value.parse().ok().filter(|seconds| *seconds <= 3600.0)?;
            Duration::try_from_secs_f64(seconds).ok()
        };
        let amount =
            |value: &str| value.parse().ok().filter(|it: &f64| it.is_finite()).map(millionths).filter(|&it| it > 0);
        let web_address = |value: &str| {
            url::Url::parse(value).ok().filter(|url| url.scheme().starts_with("http")).map(|_| value.to_owned())
        };
        Ok(Self {
            time_to_speak: env
                .parse_with("USER_TIME_TO_SPEAK", "a number of seconds up to 3600, such as 10 or 2.5", seconds)?
                .unwrap_or(Duration::from_secs(10)),
            concurrency: env
                .parse::<NonZeroU16>("LLM_CONCURRENCY", "a whole number from 1 to 65535")?
                .map_or(64, |calls| calls.get().into()),
            daily_tokens: limit("DAILY_TOKEN_LIMIT", 2_000_000)?,
            total_daily_tokens: limit("TOTAL_DAILY_TOKEN_LIMIT", 10_000_000)?,
            monthly_budget: env.parse_with(
                "MONTHLY_BUDGET",
                "an amount above 0 with no sign or comma, such as 20 or 7.50",
                amount,
            )?,
            currency: Currency::from_env(env)?,
            retention: limit("RETENTION_DAYS", 30)?.map(|days| Duration::from_secs(days.saturating_mul(86_400))),
            contact: env.text("CONTACT").map(String::from),
            privacy_url: env.parse_with("PRIVACY_URL", "a web address that starts with https://", web_address)?,
        })
    }
}
