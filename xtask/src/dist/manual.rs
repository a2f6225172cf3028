//! The man page. Its commands come from the binary's own help, so the two cannot disagree.

use anyhow::Result;

use super::Binary;

const FRAME: &str = include_str!("../../dist/tollgate.1.in");

pub(super) fn page(binary: &Binary) -> Result<String> {
    Ok(FRAME
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@COMMANDS@\n", &section(binary, &[])?))
}

/// One command's help, then that of each command under it.
fn section(binary: &Binary, words: &[&str]) -> Result<String> {
    let help = binary.ask(&[words, &["--help"]].concat())?;
    let own = help
        .split("\n\n")
        .filter(|part| words.is_empty() || !part.starts_with("Global options:"));
    let text = Vec::from_iter(own)
        .join("\n\n")
        .replace('\\', "\\e")
        .replace('-', "\\-");
    // `\&` keeps a line that starts with a dot or a quote from being read as a request.
    let lines: String = text.lines().map(|line| format!("\\&{line}\n")).collect();
    let mut page = format!(".SS tollgate {}\n.nf\n{lines}.fi\n", words.join(" "));
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    for command in listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|&command| command != "help")
    {
        page += &section(binary, &[words, &[command]].concat())?;
    }
    Ok(page)
}
