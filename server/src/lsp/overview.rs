//! What a plug-in shows around a document: the choices, the figures and resources, and whose header it is.

use lanescope_driver::view;
use lanescope_ide::figures::Row;
use lanescope_ide::{headers, resources};
use lsp_types::{Location, Url};
use serde::Serialize;
use tower_lsp::jsonrpc::{Error, Result};

use super::protocol::ChoicesResult;
use super::state::{Shared, Snapshot, State, until_not_overtaken};

#[derive(Serialize)]
pub(super) struct Overview {
    gpus: Vec<Gpu>,
    /// Left out while the shader does not compile.
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<Vec<Resource>>,
}

#[derive(Serialize)]
struct Gpu {
    target: String,
    summary: String,
    /// Each figure with its change since the last save, or why there are none.
    figures: Vec<String>,
}

#[derive(Serialize)]
struct Resource {
    name: String,
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<Location>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Includer {
    shader: Url,
    is_shared_with_c: bool,
}

pub(super) fn choices(snapshot: &mut Snapshot<'_>) -> Result<ChoicesResult> {
    let (db, context) = (snapshot.db, snapshot.context(None)?);
    Ok(ChoicesResult {
        choices: view::choices(db, context.shader, &context.options),
        dialect: context.shader.describe_dialect(db),
        args: snapshot.editor_options(&context),
        shader: snapshot.uris.of_path(&snapshot.root),
        variants: context.variants,
        variant: context.variant,
        profile: context.options.profile,
        subgroup_size: context.options.subgroup_size,
        target: context.options.target.to_string(),
    })
}

pub(super) fn overview(snapshot: &mut Snapshot<'_>) -> Result<Overview> {
    let (db, context) = (snapshot.db, snapshot.context(None)?);
    let gpu = |row: &Row| Gpu {
        target: row.target.to_string(),
        summary: row.summary(),
        figures: match &row.now {
            Ok(figures) => figures.iter().map(|figure| row.describe(figure)).collect(),
            Err(reason) => reason.lines().map(str::to_owned).collect(),
        },
    };
    let resource = |resources::Resource { name, summary, at }| Resource {
        name,
        summary,
        location: at.and_then(|at| snapshot.uris.location(db, at)),
    };
    Ok(Overview {
        gpus: context.figures.iter().flat_map(|figures| &figures.rows).map(gpu).collect(),
        resources: resources::resources(db, &context).map(|all| all.into_iter().map(resource).collect()),
    })
}

/// A shader that includes a file, if there is one. No snapshot is held while the C is searched.
pub(super) async fn includer(shared: &Shared, uri: &Url) -> Result<Option<Includer>> {
    // The file is not opened with us, so nothing else says that it may be new.
    shared.update(State::suspect_the_disk);
    let find = |snapshot: &mut Snapshot<'_>| {
        let Snapshot { path, root, uris, workspace, .. } = snapshot;
        let shader = uris.of_path(root).filter(|_| root != path);
        Ok(shader.map(|shader| (shader, path.clone(), workspace.folder_of(path).to_owned())))
    };
    let Some((shader, header, folder)) = until_not_overtaken(|| shared.read(uri, find)).await? else {
        return Ok(None);
    };
    let search = tokio::task::spawn_blocking(move || headers::is_shared_with_c(&header, &folder));
    Ok(Some(Includer { shader, is_shared_with_c: search.await.map_err(|_| Error::internal_error())? }))
}
