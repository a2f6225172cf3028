//! Tollgate's schedules: prompts that the operator wrote, which become ordinary events at set
//! times.

mod diary;
mod scheduler;
mod settings;
mod timetable;

pub use diary::database;
pub use scheduler::{Last, Scheduler, Status, Trial};
pub use settings::Settings;
