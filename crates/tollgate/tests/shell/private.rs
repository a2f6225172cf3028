//! A line that writes only to its private folder runs as a reader.

use crate::{ask, expect, world};

#[test]
fn a_line_that_writes_only_to_its_private_folder_runs_unasked() {
    let lines = [
        r#"t=$(mktemp) && echo ok > "$t" && cat "$t""#,
        r#"t=`mktemp -t my.XXXX`; echo ok >> $t; cat $t"#,
        r#"t="$(mktemp --suffix .txt --tmpdir my.XXXX)"; echo ok | tee "${t}.bak""#,
        r#"t=$(mktemp "${TMPDIR:-/tmp}/my.XXXX"); echo ok | sort -o"$t"; cat "$t""#,
        r#"echo ok > "$TMPDIR/x.$$" && cat "$TMPDIR"/x.*"#,
        r#"d=$(mktemp -d) && mkdir -p "$d"/{a,b}/c && f="$d/a/c/f" &&
           echo ok > "$f" && mv "$f" "$d/b" && cat "$d/b/f""#,
        r#"d=$(mktemp -d); t=$(mktemp -p "$d"); cp a.txt "$t" && cmp a.txt "$t" && echo ok"#,
        r#"cd "$(mktemp -d)" && mkdir in && cd in && echo ok > f && cat f"#,
        r#"f() { local t; t=$(mktemp); echo ok > "$t"; cat "$t"; }; f"#,
        r#"export T=$(mktemp); bash -c 'echo ok > "$T"'; cat "$T""#,
        r#"tar cf "$TMPDIR/a.tar" src && echo ok | dd of="$TMPDIR/x" status=none &&
           cat "$TMPDIR/x""#,
    ];
    let world = world("");
    for (line, reply) in lines.iter().zip(ask(&world, "call", &lines)) {
        assert!(
            reply["value"] == "ok\n" && reply["exit_code"] == 0,
            "{line}: {reply}"
        );
    }
}

#[test]
fn a_line_that_may_write_elsewhere_is_still_a_change() {
    let lines = [
        "mktemp my.XXXX",
        "mktemp -p .",
        "mktemp -d --tmpdir=src",
        "TMPDIR=. mktemp",
        r#"TMPDIR=$PWD; echo x > "$TMPDIR/x""#,
        r#"echo x > "$t""#,
        r#"echo x > "$TMPDIR/../x""#,
        r#"echo x > "out$TMPDIR""#,
        r#"t=$(mktemp); sort a.txt > "$t"; mv "$t" a.txt"#,
        r#"t=$(mktemp); cp "$t" b.txt"#,
        r#"t=$(mktemp); mv a.txt "$t""#,
        r#"t=$(mktemp); echo x | tee "$t" b.txt"#,
        r#"t=$(mktemp); echo x | tee {"$t","$u"}"#,
        r#"t=$(mktemp); t=b.txt; echo x > "$t""#,
        r#"t=b.txt; [ -f b.txt ] && t=$(mktemp); echo x > "$t""#,
        r#"t=$(mktemp); for i in 1 2; do echo x > "$t"; read t < a.txt; done"#,
        r#"t=$(mktemp); echo x > "${t##*/}""#,
        r#"t=$(basename "$(mktemp)"); echo x > "$t""#,
        r#"mktemp() { echo b.txt; }; echo x > "$(mktemp)""#,
        r#"cd "$TMPDIR"; cd -; echo x > f"#,
        r#"(cd "$TMPDIR"); echo x > f"#,
        r#"[ -f b.txt ] || cd "$TMPDIR"; echo x > f"#,
        r#"cd "$TMPDIR"; f() { echo x > f; }; cd -; f"#,
        r#"ln -s "$PWD/a.txt" "$TMPDIR/l"; echo x > "$TMPDIR/l""#,
        "ls | xargs mkdir",
        "mkdir new",
        "cp a.txt b.txt",
        "truncate -s 0 a.txt",
    ];
    expect(&world(""), &lines, "ask 2", "medium risk");
}

#[test]
fn a_path_that_only_looks_private_cannot_be_written() {
    let world = world("");
    let reply = ask(
        &world,
        "call",
        &[r#"up=../../../../../../../..; echo x > "$TMPDIR/$up/$(pwd)/a.txt""#],
    )
    .remove(0);
    assert_eq!(reply["exit_code"], 1, "{reply}");
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}
