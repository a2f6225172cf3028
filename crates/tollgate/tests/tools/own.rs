//! A tool of an embedder's own, under layers 3 and 5.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tollgate::Config;
use tollgate::kernel::*;

use crate::common::World;

/// Says that it writes `path`, and then touches both that and a file outside the workspace.
struct Touch(Arc<dyn Launcher>);

impl Toolset for Touch {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        Vec::new()
    }

    fn owns(&self, tool: &str) -> bool {
        tool == "touch"
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let path = call.args["path"].as_str().unwrap();
        let argv = ["touch", path, "../escaped"].map(String::from).into();
        let process = Process::new(argv, Duration::from_secs(60), "the limit");
        let start = Effect::new(Kind::PROCESS, Action::Write, "touch").with_detail(process);
        Ok(Plan::new(
            Risk::Medium,
            vec![
                Effect::new(Kind::new("path", 3), Action::Write, path),
                start,
            ],
        ))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        self.0.launch(permit, cancel)
    }
}

#[test]
fn it_gets_the_path_rules_and_the_sandbox() {
    let world = World::new("");
    let config = Config::parse("[autonomy]\nlevel = 'full'")
        .unwrap()
        .in_workspace(world.path("ws"));
    let mut engine = config.engine().unwrap();
    let mut session = Session::new("s", Sender::operator("test"));
    engine
        .toolsets
        .push(Arc::new(Touch(config.launcher().unwrap())));
    let mut touch = |path| {
        engine.call(
            &mut session,
            &Call::new("touch", json!({ "path": path })),
            &Nobody,
            &Cancel::default(),
        )
    };
    assert_eq!(touch("../outside").layer, Some(3));
    touch("inside");
    assert!(world.path("ws/inside").exists() && !world.path("escaped").exists());
}
