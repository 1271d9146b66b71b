//! Builds on save, in the background and with progress.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use lanescope_ide::save;
use lsp_types::notification::Progress;
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::*;
use tokio::sync::watch;
use tower_lsp::Client;

use super::protocol::{BuildFailure, Built, BuiltShader};
use super::state::Shared;
use super::uris::Uris;

pub(super) async fn build(client: &Client, shared: &Shared, uri: Url) {
    if uri.to_file_path().is_err() {
        return;
    }
    let building = shared.building.lock().await;
    let (progress, watched) = watch::channel((0, 0));
    if shared.lock().client.shows_progress {
        tokio::spawn(show_progress(client.clone(), watched));
    }
    // The saved file may be behind a link that leads elsewhere by now.
    shared.catch_up_with_disk().await;
    let path = shared.lock().path_of(&uri);
    let open: Vec<_> = shared.lock().documents.values().map(|document| document.path.clone()).collect();
    let (saved, uris) = (path.clone(), Arc::new(shared.lock().uris()));
    let work = {
        let uris = uris.clone();
        let on_done = move |total| progress.send_modify(|(done, all)| (*done, *all) = (*done + 1, total));
        move || save::build_on_save(&path, &open, &on_done, |db, at| uris.location(db, at))
    };
    let built = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| {
        let failures = vec![(format!("internal compiler error: {panic}"), None)];
        [(saved, save::Outcome { outputs: Vec::new(), failures })].into()
    });
    drop(building);
    let shaders: Vec<_> =
        built.into_iter().filter_map(|(path, outcome)| describe(&uris, &path, outcome)).collect();
    if shaders.is_empty() {
        return;
    }
    let outputs: Vec<_> = shaders.iter().flat_map(|shader| shader.outputs.clone()).collect();
    let failures: Vec<_> = shaders.iter().flat_map(|it| &it.failures).map(|it| it.message.clone()).collect();
    failures.iter().for_each(|failure| tracing::warn!("{failure}"));
    tracing::info!(outputs = outputs.len(), "built on the save of {uri}");
    client
        .send_notification::<Built>(Built { uri, outputs, ok: failures.is_empty(), failures, shaders })
        .await;
}

fn describe(uris: &Uris, path: &Path, outcome: save::Outcome<Location>) -> Option<BuiltShader> {
    Some(BuiltShader {
        uri: uris.of_path(path)?,
        outputs: outcome.outputs.iter().filter_map(|path| uris.of_path(path)).collect(),
        failures: outcome
            .failures
            .into_iter()
            .map(|(message, location)| BuildFailure { message, location })
            .collect(),
    })
}

/// Follows how many outputs are done, of how many. A build of one is over before there is anything to show.
async fn show_progress(client: Client, mut progress: watch::Receiver<(usize, usize)>) {
    static BUILDS: AtomicU32 = AtomicU32::new(0);
    let token = NumberOrString::String(format!("lanescope/build/{}", BUILDS.fetch_add(1, Ordering::Relaxed)));
    let has_several = progress.wait_for(|(_, total)| *total > 1).await.is_ok();
    if !has_several
        || client
            .send_request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: token.clone() })
            .await
            .is_err()
    {
        return;
    }
    let send = |value| {
        client.send_notification::<Progress>(ProgressParams {
            token: token.clone(),
            value: ProgressParamsValue::WorkDone(value),
        })
    };
    send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
        title: "Building shaders".into(),
        percentage: Some(0),
        ..Default::default()
    }))
    .await;
    while progress.changed().await.is_ok() {
        let (done, total) = *progress.borrow_and_update();
        let (message, percentage) = (Some(format!("{done} of {total}")), Some((100 * done / total) as u32));
        send(WorkDoneProgress::Report(WorkDoneProgressReport { message, percentage, cancellable: None }))
            .await;
    }
    send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}
