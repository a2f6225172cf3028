use std::os::unix::fs::PermissionsExt;

use super::*;

const V1: &[&str] = &["CREATE TABLE t (a)"];
const V2: &[&str] = &["CREATE TABLE t (a)", "ALTER TABLE t ADD COLUMN b DEFAULT 7"];

fn sum(database: &Database, column: &str) -> Result<i64, Error> {
    database.with(|db| {
        db.query_row(&format!("SELECT sum({column}) FROM t"), [], |row| {
            row.get(0)
        })
    })
}

#[test]
fn an_old_file_is_migrated_and_a_newer_one_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |migrations| {
        Database::new(
            folder.path().join("state/t.db"),
            "the test store",
            migrations,
        )
    };
    open(V1)
        .with(|db| db.execute("INSERT INTO t VALUES (1)", []))
        .unwrap();
    assert_eq!(sum(&open(V2), "a + b"), Ok(8));
    assert!(
        sum(&open(V1), "a")
            .unwrap_err()
            .to_string()
            .ends_with("this build knows 1; upgrade tollgate")
    );
    assert_eq!(
        open(V1).path().metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn many_can_make_one_file_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Database::new(folder.path().join("t.db"), "the test store", V1);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                open()
                    .with(|db| db.execute("INSERT INTO t VALUES (1)", []))
                    .unwrap()
            });
        }
    });
    assert_eq!(sum(&open(), "a"), Ok(8));
}

#[test]
fn a_damaged_file_is_named_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "notes ".repeat(100)).unwrap();
    let error = sum(
        &Database::new(file.path().into(), "the test store", V1),
        "a",
    )
    .unwrap_err()
    .to_string();
    assert!(
        error.starts_with("cannot use the test store") && error.ends_with("start afresh"),
        "{error}"
    );
    assert_eq!(
        std::fs::read_to_string(&file).unwrap(),
        "notes ".repeat(100)
    );
}

/// A closed store of many pages, which ends in a long value.
fn filled(folder: &Path) -> Database {
    let open = || Database::new(folder.join("t.db"), "the test store", V1);
    open()
        .with(|db| db.execute("INSERT INTO t VALUES (1), (randomblob(40000))", []))
        .unwrap();
    open()
}

fn cut(database: &Database, length: u64) {
    std::fs::File::options()
        .write(true)
        .open(database.path())
        .unwrap()
        .set_len(length)
        .unwrap();
}

#[test]
fn a_check_finds_a_file_cut_at_any_length_and_leaves_it_alone() {
    let folder = tempfile::tempdir().unwrap();
    let database = filled(folder.path());
    assert_eq!(database.check(), Ok(()));
    let whole = database.path().metadata().unwrap().len();
    for length in [
        whole - 1,
        whole - 512,
        whole - 4096,
        whole / 2,
        4096,
        100,
        1,
        0,
    ] {
        cut(&database, length);
        let error = database.check().unwrap_err().to_string();
        assert!(
            error.contains("t.db") && error.ends_with("start afresh"),
            "{length}: {error}"
        );
        assert_eq!(database.path().metadata().unwrap().len(), length);
    }
}

#[test]
fn a_check_finds_a_lost_table_and_a_newer_format_and_makes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let open = |migrations| Database::new(folder.path().join("t.db"), "the test store", migrations);
    assert_eq!(open(V1).check(), Ok(()));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    open(V2).with(|db| db.execute("DROP TABLE t", [])).unwrap();
    assert!(
        open(V2)
            .check()
            .unwrap_err()
            .to_string()
            .contains("the table \"t\" is missing")
    );
    assert!(
        open(V1)
            .check()
            .unwrap_err()
            .to_string()
            .ends_with("upgrade tollgate")
    );
}

#[test]
fn an_emptied_file_is_refused_whether_or_not_it_was_open() {
    let folder = tempfile::tempdir().unwrap();
    let database = filled(folder.path());
    sum(&database, "1").unwrap();
    cut(&database, 0);
    for database in [
        &database,
        &Database::new(database.path().into(), "the test store", V1),
    ] {
        assert!(
            sum(database, "1")
                .unwrap_err()
                .to_string()
                .contains("emptied")
        );
    }
    assert_eq!(database.path().metadata().unwrap().len(), 0);
}

#[test]
fn a_file_that_is_moved_away_in_use_is_reported_once_and_leaves_nothing_in_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let database = filled(folder.path());
    let insert = || database.with(|db| db.execute("INSERT INTO t VALUES (5)", []));
    insert().unwrap();
    std::fs::rename(database.path(), folder.path().join("old")).unwrap();
    assert!(
        insert()
            .unwrap_err()
            .to_string()
            .contains("removed or replaced")
    );
    insert().unwrap();
    assert_eq!((sum(&database, "a"), database.check()), (Ok(5), Ok(())));
}

#[test]
fn a_failed_write_fails_the_check_until_one_works() {
    let folder = tempfile::tempdir().unwrap();
    let database = filled(folder.path());
    let write = |sql| database.with(|db| db.execute_batch(sql));
    write("PRAGMA max_page_count = 20; INSERT INTO t VALUES (randomblob(400000))").unwrap_err();
    sum(&database, "1").unwrap();
    assert!(
        database
            .check()
            .unwrap_err()
            .to_string()
            .contains("free space")
    );
    write("INSERT INTO t VALUES (1)").unwrap();
    assert_eq!(database.check(), Ok(()));
}
