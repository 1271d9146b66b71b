//! Builds on save, in the background and with progress.

use std::sync::atomic::{AtomicU32, Ordering};

use lanescope_ide::save;
use lsp_types::notification::Progress;
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::*;
use tokio::sync::watch;
use tower_lsp::Client;

use super::protocol::Built;
use super::state::Shared;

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
    let work = move || {
        save::build_on_save(&path, &open, &|total| {
            progress.send_modify(|(done, all)| (*done, *all) = (*done + 1, total))
        })
    };
    let built = match tokio::task::spawn_blocking(work).await {
        Ok(None) => return,
        Ok(Some(built)) => built,
        Err(panic) => {
            save::Built { outputs: Vec::new(), failures: vec![format!("internal compiler error: {panic}")] }
        }
    };
    drop(building);
    for failure in &built.failures {
        tracing::warn!("{failure}");
    }
    tracing::info!(outputs = built.outputs.len(), "built on the save of {uri}");
    let uris = shared.lock().uris();
    let outputs = built.outputs.iter().filter_map(|path| uris.of_path(path)).collect();
    client
        .send_notification::<Built>(Built {
            uri,
            outputs,
            ok: built.failures.is_empty(),
            failures: built.failures,
        })
        .await;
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
