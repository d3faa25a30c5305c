//! Running Atlas for years: watching it, upgrading it, and opening what earlier versions wrote.

mod fixture;
mod logging;
mod metrics;
mod notices;
mod upgrades;
