//! Lets a malformed message fail alone. tower-lsp stops reading at the first that it cannot parse.
//!
//! A lost change would leave the server with another text than the client's. So what can be mended is, and the
//! server is told of the rest.

use std::io;

use lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tower_lsp::jsonrpc::{Request, Response};

/// The request that stands in for one, and is answered with a parse error.
pub(super) const MALFORMED: &str = "lanescope/malformed";

/// The parameters of [`MALFORMED`].
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lost {
    /// The message may have held a document's text, or a change to it.
    pub has_text: bool,
    /// That document, if that much can be read.
    pub uri: Option<Url>,
}

/// Standard input, with only messages that parse.
pub(super) fn well_formed() -> impl AsyncRead {
    let (reader, writer) = tokio::io::duplex(1 << 16);
    tokio::spawn(forward(writer));
    reader
}

async fn forward(mut server: DuplexStream) -> io::Result<()> {
    let (mut input, mut header, mut length) = (BufReader::new(tokio::io::stdin()), Vec::new(), 0);
    while input.read_until(b'\n', &mut header).await? > 0 {
        let line = String::from_utf8_lossy(&std::mem::take(&mut header)).trim().to_ascii_lowercase();
        if let Some(number) = line.strip_prefix("content-length:") {
            length = number.trim().parse().unwrap_or(0);
        } else if line.is_empty() && length > 0 {
            let mut body = Vec::new();
            (&mut input).take(std::mem::take(&mut length)).read_to_end(&mut body).await?;
            if !parses(&body) {
                replace_lone_surrogates(&mut body);
                body = if parses(&body) { body } else { stand_in(&body) };
            }
            server
                .write_all(&[format!("Content-Length: {}\r\n\r\n", body.len()).into(), body].concat())
                .await?;
        }
    }
    Ok(())
}

/// Through a `Value`, which also checks the fields that neither type has. tower-lsp would drop a notification
/// with wrong parameters in silence.
fn parses(body: &[u8]) -> bool {
    serde_json::from_slice(body).is_ok_and(|it: Value| match it["method"].as_str() {
        Some("textDocument/didOpen") if DidOpenTextDocumentParams::deserialize(&it["params"]).is_err() => {
            false
        }
        Some("textDocument/didChange")
            if DidChangeTextDocumentParams::deserialize(&it["params"]).is_err() =>
        {
            false
        }
        _ => Request::deserialize(&it).is_ok() || Response::deserialize(&it).is_ok(),
    })
}

/// JavaScript's strings can hold half of a surrogate pair, and Rust's cannot. U+FFFD takes as many columns.
fn replace_lone_surrogates(body: &mut [u8]) {
    let unit = |body: &[u8], at: usize| {
        let digits = body.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < body.len() {
        at += match (unit(body, at), unit(body, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                body[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ if body[at] == b'\\' => 2,
            _ => 1,
        };
    }
}

fn stand_in(body: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(body);
    let message: Value = serde_json::from_str(&text).unwrap_or_default();
    let lost = Lost {
        has_text: ["didOpen\"", "didChange\""].iter().any(|method| text.contains(method)),
        uri: Url::deserialize(&message["params"]["textDocument"]["uri"]).ok(),
    };
    json!({ "jsonrpc": "2.0", "id": null, "method": MALFORMED, "params": lost }).to_string().into()
}
