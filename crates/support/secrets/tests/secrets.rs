//! Which values are secret, and where they are recognised. Every key here is made up.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::path::Path;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use tollgate_kernel::Redactor;
use tollgate_paths::Rules;
use tollgate_secrets::{Scanner, mask, secret_spans};
use tollgate_text::Secrets;

const KEY: &str = "sk-live-7Hq2Zx9Lm4Vb8Nc1Rt6Yw3Pd5Kf0Gs2Ja4";
const LINE: &str = "MC4CAQAwBQYDK2VwBCIEIH7q2Zx9Lm4Vb8Nc1Rt6Yw3Pd5Kf0Gs2Ja4Xe7Uo1Ti9";

fn masked(name: &str, text: &str) -> String {
    String::from_utf8(mask(
        text.as_bytes(),
        &secret_spans(Path::new(name), text.as_bytes()),
    ))
    .unwrap()
}

/// In `text`, each secret stands between `«` and `»`.
#[track_caller]
fn assert_masks(name: &str, text: &str) {
    let text = text
        .replace("KEY»", &format!("{KEY}»"))
        .replace("LINE»", &format!("{LINE}»"));
    let expected: Vec<&str> = text.split(['«', '»']).step_by(2).collect();
    assert_eq!(
        masked(name, &text.replace(['«', '»'], "")),
        expected.join("[redacted]"),
        "in {name}"
    );
}

fn scanned(files: &[(&str, &[u8])]) -> (Secrets, Arc<Scanner>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let scanner = Arc::new(Scanner::new(Arc::new(
        Rules::new(folder.path(), None, true).unwrap(),
    )));
    let mut secrets = Secrets::default();
    secrets.watch(scanner.clone());
    (secrets, scanner, folder)
}

#[test]
fn a_dotenv_file_shows_its_names_and_harmless_values() {
    let text = r#"# Local settings: copy from .env.example
PORT=3000
DEBUG=true
NODE_ENV=development
APP_NAME="My Garden App"
AWS_REGION=us-east-1
MODEL=claude-3-5-sonnet-20241022
MAX_TOKENS=4096
JWT_EXPIRES_IN=7d
TLS_KEY_PATH=./certs/server.key
AUTH_URL=https://login.example.com:8443/oauth/@me
EMPTY_TOKEN=
OTHER_TOKEN=${GITHUB_TOKEN}
API_KEY=«KEY»
export stripeSecret = '«a b#c»' # the live one
DB_PASSWORD=«abc» # short
PIN=«1234»
QUOTED_PASS="«say \"hi\"»"
OPEN_PASS=«"never closed»
DATABASE_URL=postgres://app:«p@ss/w0rd»@db.internal:5432/app
SENTRY=https://«9f8e7d6c5b4a»@o1.example.io/42
MAPS=https://maps.example.com/api?v=3&key=«plainword»
CONNECTION=Server=db;Password=«hunter»;Pooling=true
SLACK_WEBHOOK_URL=«https://hooks.example.com/services/garden»
ANYTHING=«canary-51c07e»
# OLD_KEY=«retired»
# the one before was «KEY»
MULTI_SECRET="«first»
«second»"
"#;
    for name in [
        ".env",
        "a/b/.env.local",
        "prod.env",
        ".envrc",
        ".ENV.Production",
        ".env.bak",
        "app.env.staging",
    ] {
        assert_masks(name, text);
    }
    assert_masks(".env", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_masks(".env", "API_KEY=«KEY»");
    assert_masks(".env", "PORT=3000");
    for name in [
        ".env.example",
        ".env.local.sample",
        "example.env",
        "env.rs",
        "environment.md",
        "secrets.py",
    ] {
        assert_masks(name, &text.replace(['«', '»'], ""));
    }
}

#[test]
fn credential_files_are_masked_in_their_own_formats() {
    for (name, text) in [
        (
            ".aws/credentials",
            "[default]\naws_access_key_id = «AKIAEXAMPLE»\naws_secret_access_key = «a/b+c»\n\
             region = x\n",
        ),
        (
            "credentials.json",
            r#"{"user":"ann","auth":{"clientSecret":"«open sesame»"},"port":80}"#,
        ),
        (
            "config/secrets.yml",
            "db:\n  host: localhost\n  password: «swordfish»\n  token: |\n    «folded»\n",
        ),
        (
            "terraform.tfvars",
            "region = \"eu-west-1\"\ndb_password = \"«swordfish»\"\n",
        ),
        (
            ".npmrc",
            "registry=https://registry.example.com/\n\
             //registry.example.com/:_authToken=«npm_abc»\n",
        ),
        (
            ".netrc",
            "machine example.com login ann password «swordfish»\n",
        ),
        (".pgpass", "db:5432:*:ann:«sword:fish»\n"),
        (".git-credentials", "https://ann:«swordfish»@example.com\n"),
        (
            ".git/config",
            "[remote \"o\"]\n\turl = https://«KEY»@example.com/a.git\n\
             \tpushurl = ssh://git@example.com/a\n",
        ),
        (
            ".git/refs/heads/fix-token",
            "0cd0a97cd5870e876cf191853baa84270cd0a97c\n",
        ),
        ("secrets/db_password", "«swordfish»\n"),
        ("config/master.key", "«0cd0a97cd5870e876cf191853baa8427»"),
        ("api_key.txt", "The key is «KEY».\n"),
    ] {
        assert_masks(name, text);
    }
}

#[test]
fn a_private_key_is_masked_in_any_file_and_a_certificate_is_not() {
    let key = "-----BEGIN EC PRIVATE KEY-----\n«LINE»\n«LINE»\n«AbC9xw==»\n\
        -----END EC PRIVATE KEY-----\n";
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{LINE}\n-----END CERTIFICATE-----\n");
    for name in ["deploy", "notes.md", "server.key"] {
        assert_masks(name, &format!("{key}{certificate}"));
    }
    assert_masks(
        "a.json",
        &format!("{{\"private_key\": \"{}\"}}", key.replace('\n', "\\n")),
    );
    assert_masks(
        "pem.rs",
        "const BEGIN: &str = \"-----BEGIN PRIVATE KEY-----\";\nconst END: &str = \"-----END\";\n",
    );
}

#[test]
fn a_value_is_recognised_as_written_in_base64_and_in_hex() {
    let (secrets, _scanner, _folder) = scanned(&[(
        "deep/er/.env",
        format!("PORT=3000\nAPI_KEY={KEY}\n").as_bytes(),
    )]);
    for padding in 0..7 {
        let text = format!("{}{KEY}\n", "?".repeat(padding));
        let spellings = [
            STANDARD.encode(&text),
            URL_SAFE.encode(&text),
            hex::encode(&text),
            hex::encode_upper(&text),
        ];
        for spelling in spellings.into_iter().chain([text]) {
            let wrapped = spelling
                .as_bytes()
                .chunks(19)
                .collect::<Vec<_>>()
                .join(&b'\n');
            let left = secrets
                .redact(&String::from_utf8(wrapped).unwrap())
                .replace(Secrets::MARK, "")
                .replace('\n', "");
            assert!(left.len() <= 2 * padding + 6, "{spelling} left {left}");
        }
    }
}

#[test]
fn a_part_of_a_value_is_found_only_on_request() {
    let (mut secrets, scanner, _folder) =
        scanned(&[(".env", format!("API_KEY={KEY}\n").as_bytes())]);
    let shortened = format!("{KEY:.30}… on port 3000");
    assert_eq!(
        secrets.redact(&shortened),
        shortened,
        "a right guess must look like a wrong one"
    );
    secrets.watch(scanner.parts());
    assert_eq!(secrets.redact(&shortened), "[redacted]… on port 3000");
    assert_eq!(
        secrets.redact("keys start with sk-live-"),
        "keys start with sk-live-"
    );
}

#[test]
fn a_weak_password_is_redacted_after_its_name_and_spares_ordinary_text() {
    let (secrets, _scanner, _folder) = scanned(&[(
        ".env",
        b"DB_PASSWORD=postgres\nPIN=1234\nMAIL_PASS=swordfish\n",
    )]);
    let redacted = secrets.redact("{'DB_PASSWORD': 'postgres'} PIN=1234 swordfish");
    assert_eq!(
        redacted,
        "{'DB_PASSWORD': '[redacted]'} PIN=[redacted] [redacted]"
    );
    let ordinary = "image: postgres, 1234 lines about swordfishing";
    assert_eq!(secrets.redact(ordinary), ordinary);
}

#[test]
fn a_diff_of_a_secret_file_hides_values_that_are_gone() {
    let (secrets, _scanner, _folder) = scanned(&[]);
    let diff = |name| {
        format!(
            "diff --git a/{name} b/{name}\nindex 1..2\n@@ -1 +1 @@\n PORT=1\n-TOKEN=old\n\
             +TOKEN=new\n"
        )
    };
    let expected = diff(".env")
        .replace("old", "[redacted]")
        .replace("new", "[redacted]")
        + &diff("a.txt");
    assert_eq!(secrets.redact(&(diff(".env") + &diff("a.txt"))), expected);
}

#[test]
fn a_scan_follows_changes_and_links_and_forgets_no_value() {
    let utf16: Vec<u8> = format!("\u{feff}TOKEN={KEY}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{LINE}\n-----END PRIVATE KEY-----\n");
    let files: [(&str, &[u8]); 4] = [
        (".env", &utf16),
        ("a/deploy", key.as_bytes()),
        ("b/.env", b"PORT=1"),
        ("plain.txt", b"PASS=swordfish"),
    ];
    let (secrets, scanner, folder) = scanned(&files);
    let root = folder.path().canonicalize().unwrap();
    let names = || {
        scanner
            .scan()
            .files
            .iter()
            .map(|file| file.path.strip_prefix(&root).unwrap().to_owned())
            .collect()
    };
    let names: &dyn Fn() -> Vec<std::path::PathBuf> = &names;
    assert_eq!(names(), [Path::new(".env"), Path::new("a/deploy")]);
    assert_eq!(&*scanner.scan().files[0].masked, b"TOKEN=[redacted]\r\n");

    std::fs::remove_file(root.join(".env")).unwrap();
    std::os::unix::fs::symlink("../plain.txt", root.join("a/.env")).unwrap();
    std::fs::hard_link(root.join("a/deploy"), root.join("b/same.md")).unwrap();
    assert_eq!(
        names(),
        ["a/deploy", "b/same.md", "plain.txt"].map(Path::new)
    );
    assert_eq!(
        secrets.redact(&format!("{KEY} swordfish")),
        "[redacted] [redacted]"
    );
}

#[test]
fn options_and_labels_are_not_redacted_from_code() {
    let env = "AUTH_STRATEGY=session\nSESSION_COOKIE_SAMESITE=strict\nSORT_KEY=created_at\n\
        PASSWORD_HASHER=bcrypt\nTOKEN_HEADER=Authorization\nPRIVATE_BUCKET=uploads\n\
        DB_PASSWORD_PROD=sunshine\nSIGNING_KEY=moonlight\nBASIC_AUTH=starlight\n\
        AUTH_HEADER=Bearer daylight\nAUTH_CODE=x7Kq2Lm9\nJWT_SECRET=twilight\n";
    let labels = br#"{"forgotPassword": "Forgot your password?"}"#;
    let (secrets, _, _folder) = scanned(&[
        (".env", env.as_bytes()),
        ("locales/en/password.json", labels),
    ]);
    let code = "session strict created_at bcrypt Authorization uploads Forgot your password?";
    assert_eq!(secrets.redact(code), code);
    for value in [
        "sunshine",
        "moonlight",
        "starlight",
        "Bearer daylight",
        "x7Kq2Lm9",
        "twilight",
    ] {
        assert_eq!(secrets.redact(value), "[redacted]");
    }
}

#[test]
fn a_backup_without_its_dot_is_a_dotenv_file() {
    assert_masks("env.bak", "PORT=3000\nAPI_KEY=«KEY»\n");
    assert_masks("env", "PORT=3000\nAPI_KEY=plain\n");
}

#[test]
fn a_value_is_redacted_from_each_kind_of_dump() {
    let (secrets, _, _folder) = scanned(&[(".env", b"DB_PASSWORD=Tr0ub4dor&3x\n")]);
    for dump in [
        "20260101 connecting with «Tr0ub4dor&3x» failed\n",
        "00000000:« 4442 5f50 4153 5357 4f52 443d 5472 3075  DB_PASSWORD=Tr0u»\n\
         00000010:« 6234 646f 7226 3378 0a50 4f52 543d 3330  b4dor&3x.PORT=30»\n\
         00000020: 3030 0a                                  00.\n",
        "00000000 « 44 42 5f 50 41 53 53 57  4f 52 44 3d 54 72 30 75  |DB_PASSWORD=Tr0u|»\n\
         00000010 « 62 34 64 6f 72 26 33 78  0a                       |b4dor&3x.|»\n00000019\n",
        "0000000 «4244 505f 5341 5753 524f 3d44 7254 7530»\n0000010 «3462 6f64 2672 7833 000a»\n",
        "0000000 «44 42 5f 50 41 53 53 57 4f 52 44 3d 54 72 30 75»\n\
         0000020 «62 34 64 6f 72 26 33 78 0a»\n0000031\n",
        "0000000 «  D   B   _   P   A   S   S   W   O   R   D   =   T   r   0   u»\n\
         0000020 «  b   4   d   o   r   &   3   x  \\n»\n",
    ] {
        let expected: Vec<&str> = dump.split(['«', '»']).step_by(2).collect();
        assert_eq!(
            secrets.redact(&dump.replace(['«', '»'], "")),
            expected.join("[redacted]")
        );
    }
}
