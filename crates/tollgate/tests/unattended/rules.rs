//! What the Bot API documents about a message. The mock refuses whatever breaks it.

use std::time::Instant;

use serde_json::Value;

/// The text that a chat would show for this `sendMessage`.
pub fn shown(body: &Value) -> Result<String, String> {
    let text = body["text"].as_str().unwrap_or_default();
    let text = match body["parse_mode"].as_str() {
        Some("HTML") => without_markup(text).ok_or("can't parse entities")?,
        Some(_) => return Err("unsupported parse_mode".into()),
        None => text.into(),
    };
    let mut buttons = body["reply_markup"]["inline_keyboard"][0]
        .as_array()
        .into_iter()
        .flatten();
    if text.trim().is_empty() {
        Err("message text is empty".into())
    } else if text.encode_utf16().count() > 4096 {
        Err("message is too long".into())
    } else if buttons
        .any(|button| !(1..=64).contains(&button["callback_data"].as_str().unwrap().len()))
    {
        Err("BUTTON_DATA_INVALID".into())
    } else {
        Ok(text)
    }
}

/// Known tags only, balanced, nothing styled in or around code, and every `<`, `>` and `&` escaped.
fn without_markup(html: &str) -> Option<String> {
    let mut text = String::new();
    let mut open = Vec::new();
    let mut rest = html;
    while let Some(at) = rest.find(['<', '>', '&']) {
        let (before, from) = rest.split_at(at);
        text += before;
        if let Some(entity) = from.strip_prefix('&') {
            let (name, after) = entity.split_once(';')?;
            text.push(
                [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"')]
                    .iter()
                    .find(|it| it.0 == name)?
                    .1,
            );
            rest = after;
            continue;
        }
        let (tag, after) = from.strip_prefix('<')?.split_once('>')?;
        let name = tag.split(' ').next()?;
        let fits = match (name, open.last().copied()) {
            ("pre" | "blockquote", outer) => outer.is_none(),
            ("code", outer) => matches!(outer, None | Some("pre")),
            ("b" | "i" | "s" | "u" | "a", outer) => !matches!(outer, Some("pre" | "code")),
            (name, outer) => outer.is_some() && name.strip_prefix('/') == outer,
        };
        fits.then(|| {
            if name.starts_with('/') {
                _ = open.pop()
            } else {
                open.push(name)
            }
        })?;
        rest = after;
    }
    open.is_empty().then(|| text + rest)
}

/// Whether one more message would flood a chat that got the others at these times.
pub fn floods(chat: i64, times: &[Instant]) -> bool {
    let age = |time: &Instant| time.elapsed().as_secs_f64();
    // One a second, with a short burst let through.
    let too_fast = times
        .iter()
        .rev()
        .enumerate()
        .any(|(later, time)| later as f64 > age(time) + 2.0);
    too_fast || (chat < 0 && times.iter().filter(|time| age(time) < 60.0).count() >= 20)
}

#[test]
fn the_mock_refuses_what_telegram_would() {
    let html = |text: &str| shown(&serde_json::json!({ "text": text, "parse_mode": "HTML" }));
    assert_eq!(
        html("<b><i>a</i></b> &lt; <pre><code class=\"language-c\">b</code></pre>").unwrap(),
        "a < b"
    );
    for bad in [
        "a<b",
        "a & b",
        "<b>a",
        "<b><i>a</b></i>",
        "<p>a</p>",
        "<b><code>a</code></b>",
        "<b> </b>",
    ] {
        assert!(html(bad).is_err(), "{bad}");
    }
    assert!(html(&"😀".repeat(2048)).is_ok() && html(&"😀".repeat(2049)).is_err());
    assert!(!floods(1, &[Instant::now(); 3]) && floods(1, &[Instant::now(); 9]));
}
