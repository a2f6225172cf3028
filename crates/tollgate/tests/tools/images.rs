//! `file_read` of an image.

use serde_json::json;
use tollgate::kernel::Record;

use super::changes::approve;
use crate::common::World;

const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// The parts of a PNG that are looked at, around `body`.
fn png(width: u32, body: &[u8]) -> Vec<u8> {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    let end = b"\0\0\0\0IEND\xae\x42\x60\x82";
    [start, &width.to_be_bytes()[..], b"\0\0\0\x02", body, end].concat()
}

fn read(world: &World, name: &str, bytes: &[u8]) -> Record {
    world.write(&format!("ws/{name}"), bytes);
    approve(world, "file_read", json!({ "path": name }), |_| {})
}

#[test]
fn an_image_is_known_by_its_content() {
    let world = World::new("");
    let jpeg = b"\xff\xd8\xff\xc0\0\x0b\x08\0\x02\0\x03\x01\x01\x11\0\xff\xd9";
    let webp = b"RIFF\x12\0\0\0WEBPVP8L\x06\0\0\0\x2f\x02\x40\0\0\0";
    for (bytes, media_type, line) in [
        (&png(3, b"")[..], "image/png", "[PNG image, 3x2 pixels, "),
        (jpeg, "image/jpeg", "[JPEG image, 3x2 pixels, "),
        (webp, "image/webp", "[WebP image, 3x2 pixels, "),
        (GIF, "image/gif", "[GIF image, 1x1 pixels, 35 bytes, "),
    ] {
        let record = read(&world, "picture.txt", bytes);
        assert!(record.value.starts_with(line), "{record:?}");
        assert_eq!(record.images[0].media_type, media_type);
        assert!(record.receipt.is_some());
    }
    let data = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";
    assert_eq!(read(&world, "a.gif", GIF).images[0].data, data);
    assert_ne!(
        read(&world, "a.png", &png(3, b"a")).value,
        read(&world, "a.png", &png(3, b"b")).value
    );
    let text = read(&world, "a.gif", b"GIF89a is a format\n");
    assert!(text.images.is_empty() && text.value == "GIF89a is a format\n");
}

#[test]
fn what_a_provider_would_refuse_or_what_holds_a_secret_is_not_sent() {
    let world = World::new("");
    let key = "qz7Lw2Xv9Kp4Rt8Ym3Nc6Bd1Hf5Gj0Sa";
    world.write("ws/.env", format!("API_KEY={key}\n"));
    for (name, bytes, cause) in [
        ("a.png", png(8001, b""), "at most 8000"),
        ("a.png", png(3, &vec![0; 3_750_000]), "over 3750000 bytes"),
        ("a.png", png(3, b"")[..30].into(), "cut short"),
        ("a.png", png(3, b"")[..9].into(), "cut short"),
        ("a.png", png(3, key.as_bytes()), "cannot be masked"),
        ("b.env", png(3, b""), "cannot be masked"),
    ] {
        let record = read(&world, name, &bytes);
        assert!(record.error().unwrap().contains(cause), "{record:?}");
        assert!(record.images.is_empty());
    }
}
