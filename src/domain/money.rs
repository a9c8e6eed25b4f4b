//! Money, which is stored in millionths of the operator's currency so that sums are exact.

use super::{Env, SettingError};

/// Far above any bill, and low enough that sums of many fit in a column.
const MOST: f64 = 1e9;

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is clamped first")]
pub fn millionths(amount: f64) -> u64 {
    (amount.clamp(0.0, MOST) * 1e6).round() as u64
}

/// The operator's label for amounts. Nothing is ever converted.
#[derive(Clone, Debug, Default)]
pub struct Currency(pub Option<String>);

impl Currency {
    pub fn from_env(env: &Env) -> Result<Self, SettingError> {
        let label = |text: &str| (text.chars().count() <= 8).then(|| text.to_owned());
        env.parse_with("CURRENCY", "a short label, such as USD or 元", label).map(Self)
    }

    /// Rounded up, so that nothing that was spent shows as zero.
    pub fn show(&self, millionths: u64) -> String {
        let ten_thousandths = millionths.div_ceil(100);
        let amount = format!("{}.{:04}", ten_thousandths / 10_000, ten_thousandths % 10_000);
        self.0.iter().fold(amount, |amount, label| format!("{amount} {label}"))
    }
}
