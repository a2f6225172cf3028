use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::fs::{XattrFlags, getxattr, setxattr};
use serde_json::{Value, json};
use tollgate::Config;
use tollgate::kernel::{Answer, Approver, Call, Cancel, Engine, Question, Record, Sender, Session};

use super::{FULL, error, value};
use crate::common::World;

#[test]
fn a_write_replaces_the_file_whole_and_keeps_its_mode() {
    let world = World::new(FULL);
    fs::set_permissions(world.path("ws/a.txt"), Permissions::from_mode(0o751)).unwrap();
    let mut reader = fs::File::open(world.path("ws/a.txt")).unwrap();
    let mut seen = String::new();
    value(world.call(
        "file_write",
        json!({ "path": "a.txt", "content": "one\r\n" }),
    ));
    value(world.call(
        "file_edit",
        json!({ "path": "a.txt", "old": "one", "new": "one\ntwo" }),
    ));
    reader.read_to_string(&mut seen).unwrap();
    assert_eq!(
        (seen.as_str(), world.read("ws/a.txt").as_str()),
        ("hello from a\n", "one\r\ntwo\r\n")
    );
    assert_eq!(
        world
            .path("ws/a.txt")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o751
    );
    assert_eq!(fs::read_dir(world.path("ws")).unwrap().count(), 1);

    fs::set_permissions(world.path("ws/a.txt"), Permissions::from_mode(0o444)).unwrap();
    assert!(
        error(world.call("file_write", json!({ "path": "a.txt", "content": "" })))
            .contains("read-only")
    );
}

#[test]
fn links_that_stay_inside_work_and_those_that_leave_are_refused_as_such() {
    let world = World::new(&format!("{FULL}[workspace]\nroot = 'link'"));
    world.write("ws/data/logs/old", "");
    for (link, target) in [
        ("link", "ws"),
        ("ws/logs", "data/logs"),
        ("ws/away", "../other"),
        ("ws/b", "@ROOT@/ws/a.txt"),
    ] {
        symlink(world.fill(target), world.path(link)).unwrap();
    }
    let write = |path: &str| world.call("file_write", json!({ "path": path, "content": "x" }));
    value(write("logs/new/a.txt"));
    value(write("b"));
    assert_eq!(
        [world.read("ws/data/logs/new/a.txt"), world.read("ws/a.txt")],
        ["x", "x"]
    );
    assert!(
        error(write("away/a.txt")).contains("outside the workspace")
            && !world.path("other").exists()
    );

    value(world.call("file_delete", json!({ "path": "b" })));
    assert!(world.path("ws/a.txt").exists() && !world.path("ws/b").exists());
    assert!(
        error(world.call("file_delete", json!({ "path": "." }))).contains("the workspace itself")
    );
}

/// Says yes, but first does something else with the question.
struct Meanwhile<F>(F);

impl<F: Fn(&Question) + Send + Sync> Approver for Meanwhile<F> {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        self.0(question);
        Answer::Once("operator".into())
    }
}

pub(super) fn engine(world: &World, config: &str) -> Engine {
    let mut engine = Config::parse(config)
        .unwrap()
        .in_workspace(world.path("ws"))
        .engine()
        .unwrap();
    // Layer 1 would look at the stop switch of whoever runs the tests.
    engine.layers.retain(|layer| layer.number() != 1);
    engine
}

pub(super) fn approve(
    world: &World,
    tool: &str,
    args: Value,
    meanwhile: impl Fn(&Question) + Send + Sync,
) -> Record {
    let engine = engine(world, "");
    let mut session = Session::new("test", Sender::operator("test"));
    engine.call(
        &mut session,
        &Call::new(tool, args),
        &Meanwhile(meanwhile),
        &Cancel::default(),
    )
}

#[test]
fn a_link_swapped_in_after_the_check_leads_nowhere() {
    for (swapped, target) in [
        ("ws/sub", "outside"),
        ("ws/sub", "ws/.git/hooks"),
        ("ws/sub/f", "outside/f"),
    ] {
        let world = World::new("");
        for name in ["ws/sub/f", "outside/f", "ws/.git/hooks/f"] {
            world.write(name, "kept");
        }
        let record = approve(
            &world,
            "file_write",
            json!({ "path": "sub/f", "content": "changed" }),
            |_| {
                fs::rename(world.path(swapped), world.path("moved")).unwrap();
                symlink(world.path(target), world.path(swapped)).unwrap();
            },
        );
        assert!(!record.ok() && record.approved_by.is_some(), "{record:?}");
        assert_eq!(
            [world.read("outside/f"), world.read("ws/.git/hooks/f")],
            ["kept", "kept"]
        );
    }
}

#[test]
fn the_approver_sees_the_diff_and_where_a_link_leads() {
    let world = World::new("");
    symlink("a.txt", world.path("ws/link")).unwrap();
    let record = approve(
        &world,
        "file_write",
        json!({ "path": "link", "content": "bye\n" }),
        |question| {
            let (title, diff) = question.preview.split_once('\n').unwrap();
            assert!(title.starts_with("replace \"a.txt\" (version "), "{title}");
            assert_eq!(diff, "@@ -1,1 +1,1 @@\n-hello from a\n+bye\n");
        },
    );
    assert!(record.ok() && record.approved_by.is_some());
}

#[test]
fn an_approval_holds_only_for_the_state_that_was_shown() {
    let long = format!("first\n{}", "filler\n".repeat(100));
    let huge = "x".repeat(5 << 20);
    let write = ("file_write", json!({ "path": "f", "content": "new" }));
    let edit = (
        "file_edit",
        json!({ "path": "f", "old": "first", "new": "new" }),
    );
    let delete = ("file_delete", json!({ "path": "f" }));
    for ((tool, args), before, meanwhile) in [
        (&write, Some("first"), "mine".into()),
        (&write, None, "mine".into()),
        (&write, Some(&huge), format!("{huge}mine")),
        (&edit, Some(&long), format!("{long}mine")),
        (&edit, Some("other"), "first".into()),
        (&edit, None, "first".into()),
        (&delete, Some("first"), "mine".into()),
        (&delete, None, "mine".into()),
    ] {
        let world = World::new("");
        if let Some(text) = before {
            world.write("ws/f", text);
        }
        let record = approve(&world, tool, args.clone(), |_| {
            world.write("ws/f", &meanwhile)
        });
        assert!(!record.ok() && record.approved_by.is_some(), "{record:?}");
        assert!(world.read("ws/f") == meanwhile, "{tool}");
    }
}

#[test]
fn a_change_to_a_masked_value_ends_an_approval_but_saving_the_same_text_does_not() {
    let world = World::new("");
    world.write("ws/.env", "PIN=41\n");
    let write = |meanwhile: &str| {
        let args = json!({ "path": ".env", "content": "" });
        approve(&world, "file_write", args, |_| {
            world.write("ws/.env", meanwhile)
        })
    };
    assert!(
        write("PIN=42\n")
            .error()
            .unwrap()
            .contains("changed while the approval was pending")
    );
    assert!(write("PIN=42\n").ok());
}

/// Runs `edit_all` twice at once, each with 100 edits of its own and one that both want. It counts
/// those that landed.
fn edit_side_by_side(world: &World, edit_all: impl Fn(Vec<Value>) -> usize + Sync) {
    let markers = |side: &'static str| {
        (0..100)
            .map(move |number| format!("{side}{number}"))
            .chain(["both".into()])
    };
    let names: Vec<String> = markers("a").take(100).chain(markers("b")).collect();
    world.write(
        "ws/f",
        names
            .iter()
            .map(|name| format!("<{name}>\n"))
            .collect::<String>(),
    );
    let edit = |name: String| {
        json!({
            "path": "f",
            "old": format!("<{name}>"),
            "new": format!("done {name}"),
        })
    };
    let edit = &edit;
    let edit_all = &edit_all;
    let landed: usize = std::thread::scope(|scope| {
        let sides =
            ["a", "b"].map(|side| scope.spawn(move || edit_all(markers(side).map(edit).collect())));
        sides.into_iter().map(|side| side.join().unwrap()).sum()
    });
    assert_eq!(landed, 201);
    assert_eq!(
        world.read("ws/f"),
        names
            .iter()
            .map(|name| format!("done {name}\n"))
            .collect::<String>()
    );
}

#[test]
fn edits_from_two_processes_all_land_and_a_conflict_is_an_error() {
    let world = World::new(FULL);
    edit_side_by_side(&world, |edits| {
        let calls: Vec<Value> = edits
            .into_iter()
            .map(|args| json!({ "tool": "file_edit", "args": args }))
            .collect();
        world
            .lines("call", &calls)
            .iter()
            .filter(|reply| reply["ok"] == true)
            .count()
    });
}

#[test]
fn edits_from_two_threads_all_land_and_a_conflict_is_an_error() {
    let world = World::new("");
    let engine = engine(&world, FULL);
    edit_side_by_side(&world, |edits| {
        let mut session = Session::new("test", Sender::operator("test"));
        let approver = Meanwhile(|_: &Question| {});
        let mut call = |args| {
            engine.call(
                &mut session,
                &Call::new("file_edit", args),
                &approver,
                &Cancel::default(),
            )
        };
        edits.into_iter().map(&mut call).filter(Record::ok).count()
    });
}

#[test]
#[ignore = "needs a temporary folder with extended attributes and POSIX ACLs"]
fn a_change_keeps_extended_attributes_and_the_acl() {
    // The owner, user 4321, the group, the mask and the others: each a tag, its permissions and an
    // id.
    let entries = [
        (1u16, 6u16, u32::MAX),
        (2, 4, 4321),
        (4, 0, u32::MAX),
        (16, 4, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let entries = entries.map(|(tag, bits, id)| {
        [
            &tag.to_le_bytes()[..],
            &bits.to_le_bytes(),
            &id.to_le_bytes(),
        ]
        .concat()
    });
    let acl = [2u32.to_le_bytes().to_vec(), entries.concat()].concat();
    let world = World::new(FULL);
    let set = |path: &str, name: &str, bytes: &[u8]| {
        setxattr(world.path(path), name, bytes, XattrFlags::empty()).unwrap()
    };
    let get = |path: &str, name: &str| {
        let mut bytes = [0; 256];
        getxattr(world.path(path), name, &mut bytes[..])
            .ok()
            .map(|length| bytes[..length].to_vec())
    };
    world.write("ws/plain", "");
    set("ws/a.txt", "user.note", b"kept");
    set("ws/a.txt", "system.posix_acl_access", &acl);
    set("ws", "system.posix_acl_default", &acl);
    value(world.call("file_write", json!({ "path": "a.txt", "content": "one" })));
    value(world.call(
        "file_edit",
        json!({ "path": "a.txt", "old": "one", "new": "two" }),
    ));
    value(world.call("file_write", json!({ "path": "plain", "content": "one" })));
    assert_eq!(get("ws/a.txt", "user.note").unwrap(), b"kept");
    assert_eq!(get("ws/a.txt", "system.posix_acl_access").unwrap(), acl);
    assert_eq!(get("ws/plain", "system.posix_acl_access"), None);
}
