//! Pushes diagnostics and `lanescope/viewsChanged` after each change, with no delay.
//!
//! One task sends them all, so they leave in the order of the versions that they describe.

use std::path::Path;
use std::sync::Arc;

use lanescope_driver::Db;
use lanescope_driver::project::FILE_NAME;
use lanescope_ide::diagnostics::diagnostics;
use lsp_types::{Diagnostic, MessageType, Url};
use tower_lsp::Client;
use tower_lsp::jsonrpc::ErrorCode;

use super::protocol::ViewsChanged;
use super::state::Shared;
use super::{convert, views};

pub(super) async fn run(client: Client, shared: Arc<Shared>) {
    loop {
        shared.changed.notified().await;
        let closed = std::mem::take(&mut shared.lock().closed);
        for uri in closed {
            client.publish_diagnostics(uri, Vec::new(), None).await;
        }
        while let Some(uri) = take_dirty(&shared) {
            publish(&client, &shared, uri).await;
        }
    }
}

fn take_dirty(shared: &Shared) -> Option<Url> {
    let mut state = shared.lock();
    let (uri, document) =
        state.documents.iter_mut().find(|(_, document)| document.is_dirty && !document.is_text_only)?;
    document.is_dirty = false;
    Some(uri.clone())
}

async fn publish(client: &Client, shared: &Arc<Shared>, uri: Url) {
    let analysis = shared.read(&uri, |snapshot| {
        let (db, context) = (snapshot.db, snapshot.context(None)?);
        let reports = if context.is_foreign(db) { Vec::new() } else { diagnostics(db, &context) };
        let found = reports.into_iter().map(|report| snapshot.uris.diagnostic(db, report)).collect();
        let projects = snapshot.root.ancestors().skip(1).map(|folder| db.file(&folder.join(FILE_NAME)));
        let files =
            context.shader.files(db).chain(projects).map(|file| file.real_path(db).to_owned()).collect();
        let fault = context.project_error.and_then(|report| {
            Some((snapshot.uris.location(db, report.at)?.uri, snapshot.uris.diagnostic(db, report)))
        });
        Ok((found, snapshot.version, snapshot.root.clone(), files, fault))
    });
    match analysis.await {
        Ok((found, version, root, files, fault)) => {
            publish_project_fault(client, shared, &root, fault).await;
            let is_open = shared
                .lock()
                .documents
                .get_mut(&uri)
                .map(|document| (document.root, document.files) = (Some(root), files))
                .is_some();
            if is_open {
                client.publish_diagnostics(uri.clone(), found, version).await;
                client.send_notification::<ViewsChanged>(ViewsChanged { uri: uri.clone() }).await;
                shared.measure_again(Some(&uri), |_| {});
                tokio::spawn(views::refresh_files(shared.clone(), uri));
            }
        }
        Err(error) if error.code == ErrorCode::ContentModified => {
            shared.lock().documents.get_mut(&uri).into_iter().for_each(|document| document.is_dirty = true);
        }
        Err(error) => client.log_message(MessageType::ERROR, error.message).await,
    }
}

/// Draws the error of a shader's project in the project file, which the client may never open with us.
async fn publish_project_fault(
    client: &Client,
    shared: &Shared,
    root: &Path,
    fault: Option<(Url, Diagnostic)>,
) {
    let (mended, fault): (Vec<_>, _) = {
        let mut state = shared.lock();
        let is_above = |uri: &Url| convert::path(uri).parent().is_some_and(|folder| root.starts_with(folder));
        let mended = state.faulty_projects.extract_if(.., |uri| fault.is_none() && is_above(uri)).collect();
        let fault = fault.filter(|(uri, _)| !state.documents.contains_key(uri));
        state.faulty_projects.extend(fault.iter().map(|(uri, _)| uri.clone()));
        (mended, fault)
    };
    for (uri, found) in
        mended.into_iter().map(|uri| (uri, Vec::new())).chain(fault.map(|(uri, found)| (uri, vec![found])))
    {
        client.publish_diagnostics(uri, found, None).await;
    }
}
