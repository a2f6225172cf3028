//! Random changes through real commands, undone and compared byte for byte.

use fastrand::Rng;

use super::rig::{agent, assert_tree, changes, person, tree, undo, world};

fn path(rng: &mut Rng) -> String {
    const NAMES: [&str; 6] = ["a", "b", "c", "'d e'", r"$'\xff\xfe'", r"$'new\nline'"];
    let names: Vec<_> = (0..rng.usize(1..4))
        .map(|_| NAMES[rng.usize(..NAMES.len())])
        .collect();
    format!("./{}", names.join("/"))
}

/// Many steps fail, as when a file stands where a folder is needed, and the script goes on.
fn script(rng: &mut Rng, steps: usize) -> String {
    let mut step = |_| {
        let (one, other, number) = (path(rng), path(rng), rng.u32(1000..9999));
        match rng.u8(..13) {
            0 | 1 => format!("mkdir -p {one}"),
            2 | 3 => format!("echo {number} > {one}"),
            4 => format!("echo {number} >> {one}"),
            5 => format!("rm -rf {one}"),
            6 => format!("mv -fT {one} {other}"),
            7 => format!("ln -sfT {other} {one}"),
            8 => format!("ln -fT {one} {other}"),
            9 => format!("chmod {} {one}", [700, 711, 755, 777][rng.usize(..4)]),
            10 => format!("rm -rf {one}; mkdir {one}; echo {number} > {one}/a"),
            11 => format!("rm -rf {one}; seq {number} 200000 > {one}"),
            // The size and the modification time stay the same.
            _ => format!(
                "test -f {one} && touch -r {one} time && printf {number} 1<> {one} \
                && touch -r time {one}"
            ),
        }
    };
    format!(
        "exec 2> /dev/null\n{}\ntrue",
        (0..steps).map(&mut step).collect::<Vec<_>>().join("\n")
    )
}

#[test]
fn random_changes_are_undone_and_redone_byte_for_byte() {
    let seeds = std::env::var("UNDO_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (world, mut rng) = (world(""), Rng::with_seed(seed));
        person(&world, &format!("set +e\n{}", script(&mut rng, 40)));
        let mut earlier = Vec::new();
        for _ in 0..3 {
            let before = tree(&world);
            let reply = agent(&world, &script(&mut rng, 20));
            match reply["changed"]["checkpoint"].as_str() {
                Some(id) => earlier.push((id.to_owned(), before)),
                None => assert_tree(&world, &before, &format!("seed {seed}, no checkpoint")),
            }
        }
        let last = tree(&world);
        for (id, before) in earlier.iter().rev() {
            undo(&world, &[id], 0);
            assert_tree(&world, before, &format!("seed {seed}, undo"));
        }
        for undone in changes(&world).iter().take(earlier.len()) {
            undo(&world, &[undone["id"].as_str().unwrap()], 0);
        }
        assert_tree(&world, &last, &format!("seed {seed}, redo"));
    }
}
