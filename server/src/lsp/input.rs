//! Lets a malformed message fail alone. tower-lsp stops reading at the first that it cannot parse.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tower_lsp::jsonrpc::{Request, Response};

/// The request that stands in for one, and is answered with a parse error.
pub(super) const MALFORMED: &str = "lanescope/malformed";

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
                body = format!(r#"{{"jsonrpc":"2.0","id":null,"method":"{MALFORMED}"}}"#).into();
            }
            server
                .write_all(&[format!("Content-Length: {}\r\n\r\n", body.len()).into(), body].concat())
                .await?;
        }
    }
    Ok(())
}

/// Through a `Value`, which also checks the fields that neither type has.
fn parses(body: &[u8]) -> bool {
    use serde::Deserialize;
    serde_json::from_slice(body).is_ok_and(|it: serde_json::Value| {
        Request::deserialize(&it).is_ok() || Response::deserialize(&it).is_ok()
    })
}
