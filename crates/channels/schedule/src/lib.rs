//! Tollgate's schedules: prompts or calls that the operator wrote, which become ordinary events at set
//! times.

mod history;
mod last;
mod scheduler;
mod settings;
mod timetable;

pub use history::database;
pub use last::Last;
pub use scheduler::{Scheduler, Status, Trial};
pub use settings::Settings;
