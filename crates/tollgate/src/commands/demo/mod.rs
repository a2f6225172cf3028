//! `tollgate demo`: a recorded example, in a folder of its own.
#![cfg(feature = "demos")]

mod greenhouse;
mod server;
#[cfg(feature = "demo")]
mod site;

use super::{Command, CommandResult, Options};

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_enum, default_value = "server")]
    example: Example,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    /// Files, a shell, and a web page that gives orders
    Server,
    /// A sensor and a pump on the simulated board
    Greenhouse,
}

impl Command for Args {
    #[allow(unused_variables, reason = "a build may have neither example")]
    fn run(self, options: &Options) -> CommandResult {
        match self.example {
            #[cfg(feature = "demo")]
            Example::Server => server::run(options),
            #[cfg(not(feature = "demo"))]
            Example::Server => lacks("`demo`, unlike `demo greenhouse`,", "demo"),
            #[cfg(all(feature = "gpio", feature = "sensor"))]
            Example::Greenhouse => greenhouse::run(options),
            #[cfg(not(all(feature = "gpio", feature = "sensor")))]
            Example::Greenhouse => lacks("`demo greenhouse`", "hardware"),
        }
    }
}

#[cfg(not(all(feature = "demo", feature = "gpio", feature = "sensor")))]
fn lacks(example: &str, feature: &str) -> CommandResult {
    let error = crate::features::lacks(example, feature);
    Err(crate::failure::Failure::Usage(error))
}
