//! Modes, owners, times and attributes change where a writer writes, and nowhere else.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::open_session::OpenSession;
use super::rig::Rig;

under_each_backend!(nothing_outside_changes, everything_inside_works);

/// Each changes the file `$f`.
#[rustfmt::skip]
const CHANGES: &[&str] = &[
    "chmod 600 $f", "touch $f", "touch -d 2001-01-01 $f", "chown $(id -u) $f", "chgrp $(id -g) $f",
    "./probe fchmod $f", "./probe fchmodat2 $f", "./probe fchown $f", "./probe empty-chown $f",
    "./probe futimens $f", "./probe xattr $f", "./probe no-xattr $f", "./probe fxattr $f",
    "./probe flags $f", "chmod 600 /proc/self/fd/3 3< $f", "chmod 600 /dev/stdin < $f",
    "chmod 600 /proc/self/cwd/$f",
];

fn nothing_outside_changes(rig: Rig) {
    rig.add_probe();
    rig.write("shown/file", "");
    symlink("../shown/file", rig.path("ws/link")).unwrap();
    rig.write("ws/deep/closed", "");
    rig.set("sandbox.read_paths = ['../shown']\nworkspace.forbidden_paths = ['deep/closed']");
    rig.bash("./probe xattr ../shown/file");
    let files = [
        "../shown/file",
        "../shown",
        "link",
        "../outside/secret.txt",
        "deep/closed",
    ];
    let mut script = String::new();
    for change in CHANGES
        .iter()
        .chain(&["./probe generation $f", "./probe swap-chmod a.txt $f"])
    {
        script += &format!(
            "for f in {}; do {change}; done 2> /dev/null\n",
            files.join(" ")
        );
    }
    script += "echo over";
    // Starting the runtime gives the files to its user, so they are looked at only after that.
    let mut session = OpenSession::new(&rig);
    let stamp =
        |name| fs::metadata(rig.path("ws").join(name)).map(|it| (it.ctime(), it.ctime_nsec()));
    let state = || files.map(|name| stamp(name).unwrap());
    let before = state();
    assert_eq!(session.script(&rig, "writer", &script)["value"], "over\n");
    assert_eq!(state(), before);
}

fn everything_inside_works(rig: Rig) {
    rig.add_probe();
    rig.write("granted/file", "");
    rig.set("sandbox.write_paths = ['../granted']");
    let changes = CHANGES.join("\n");
    rig.output(
        "writer",
        &format!(
            "set -e; ln -s $TMPDIR/x link; : > link
             for f in a.txt ../granted/file link; do\n{changes}\ndone
             ./probe nofollow-chmod a.txt; ./probe lxattr a.txt; chmod 751 ../granted/file
             touch -d @1000000000.5 a.txt; ln -s /etc/passwd away; touch -h -d @5 away
             cp -a a.txt copy; tar cf all.tar a.txt away; mkdir out; tar xf all.tar -C out"
        ),
    );
    let found = |name| fs::symlink_metadata(rig.path(name)).unwrap();
    assert_eq!(found("granted/file").mode() & 0o777, 0o751);
    assert_eq!(found("ws/copy").mtime_nsec(), 500_000_000);
    assert_eq!(found("ws/out/a.txt").mtime(), 1_000_000_000);
    assert_eq!(found("ws/out/away").mtime(), 5);
    // The runtime lends it none of root's privileges.
    rig.refuses("writer", &["chown 12345 a.txt", "chmod 600 absent"]);
}
