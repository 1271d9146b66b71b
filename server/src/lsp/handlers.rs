//! The standard requests and notifications.

use std::sync::Arc;

use lanescope_driver::view::{Choices, choices};
use lsp_types::notification::{DidChangeWatchedFiles, Notification};
use lsp_types::*;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::{Client, LanguageServer};

use super::protocol::{
    Built, ChoicesParams, SHOW_VIEW, SelectVariantParams, ViewChoices, ViewParams, ViewResult,
};
use super::state::{Shared, State};
use super::{assembly, convert, views};
use crate::ide::offers::{self, Offer};
use crate::ide::{hover, save};

pub(super) struct Backend {
    pub client: Client,
    pub shared: Arc<Shared>,
}

impl Backend {
    pub(super) async fn view(&self, params: ViewParams) -> Result<ViewResult> {
        views::view(&self.shared, params).await
    }

    pub(super) async fn choices(&self, params: ChoicesParams) -> Result<Choices> {
        let answer = self.shared.read(&params.text_document.uri, |snapshot| {
            let context = snapshot.context(None)?;
            Ok(choices(snapshot.db, context.shader, &context.options))
        });
        answer.await
    }

    pub(super) async fn select_variant(&self, params: SelectVariantParams) {
        self.shared.update(|state| state.select_variant(&params.text_document.uri, params.variant));
    }
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..TextDocumentSyncOptions::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: vec![SHOW_VIEW.into()],
            ..ExecuteCommandOptions::default()
        }),
        ..ServerCapabilities::default()
    }
}

fn command(uri: &Url, title: String, offer: Offer) -> Command {
    let choices = ViewChoices { function: offer.function, ..ViewChoices::default() };
    let params = ViewParams {
        text_document: TextDocumentIdentifier::new(uri.clone()),
        view: offer.kind.name().into(),
        choices,
    };
    Command {
        title,
        command: SHOW_VIEW.into(),
        arguments: serde_json::to_value(params).ok().map(|params| vec![params]),
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let ClientCapabilities { window, workspace, .. } = params.capabilities;
        let mut state = self.shared.lock();
        state.can_show_documents =
            window.and_then(|window| window.show_document).is_some_and(|show| show.support);
        state.can_watch_files = workspace
            .and_then(|workspace| workspace.did_change_watched_files?.dynamic_registration)
            == Some(true);
        params.initialization_options.into_iter().for_each(|settings| state.configure(settings));
        let server_info =
            ServerInfo { name: "lanescope".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: capabilities(), server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        if !self.shared.lock().can_watch_files {
            return;
        }
        let pattern = "**/*.{toml,glsl,glslh,glsli,h,inc,inl,vert,frag,comp,geom,tesc,tese,spv}";
        let watchers = vec![FileSystemWatcher { glob_pattern: pattern.to_owned().into(), kind: None }];
        let options = serde_json::to_value(DidChangeWatchedFilesRegistrationOptions { watchers }).ok();
        let registration = Registration {
            id: "files".into(),
            method: DidChangeWatchedFiles::METHOD.into(),
            register_options: options,
        };
        // Without it, the disk is still read again whenever a file is opened, saved or closed.
        _ = self.client.register_capability(vec![registration]).await;
    }

    async fn shutdown(&self) -> Result<()> {
        self.shared.lock().is_shut_down = true;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        self.shared.update(|state| state.open(uri, version, text));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.shared.update(|state| {
            state.edit(&params.text_document.uri, params.text_document.version, params.content_changes)
        });
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.shared.update(|state| state.close(params.text_document.uri));
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.shared.update(State::reload);
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.shared.update(|state| state.configure(params.settings));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.shared.update(State::reload);
        let uri = params.text_document.uri;
        let Ok(path) = uri.to_file_path() else { return };
        let building = self.shared.building.lock().await;
        let built = match tokio::task::spawn_blocking(move || save::build_on_save(&path)).await {
            Ok(None) => return,
            Ok(Some(built)) => built,
            Err(panic) => save::Built {
                outputs: Vec::new(),
                failures: vec![format!("internal compiler error: {panic}")],
            },
        };
        drop(building);
        for failure in &built.failures {
            self.client.log_message(MessageType::WARNING, failure).await;
        }
        let outputs = built.outputs.into_iter().filter_map(|path| Url::from_file_path(path).ok()).collect();
        self.client
            .send_notification::<Built>(Built {
                uri,
                outputs,
                ok: built.failures.is_empty(),
                failures: built.failures,
            })
            .await;
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let answer = self.shared.read(&text_document.uri, move |snapshot| {
            let (db, context) = (snapshot.db, snapshot.context(None)?);
            Ok(hover::hover(db, &context, convert::offset_in(db, context.file, position)).map(
                |(value, at)| Hover {
                    contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
                    range: Some(convert::range(db, at)),
                },
            ))
        });
        answer.await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let answer = self.shared.read(&text_document.uri, move |snapshot| {
            Ok(assembly::definition(snapshot, &snapshot.context(None)?, position).map(Into::into))
        });
        answer.await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position;
        let answer = self.shared.read(&text_document.uri, move |snapshot| {
            Ok(assembly::references(
                snapshot,
                &snapshot.context(None)?,
                position,
                params.context.include_declaration,
            ))
        });
        answer.await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        let answer = self.shared.read(&params.text_document.uri, |snapshot| {
            Ok(assembly::symbols(snapshot.db, &snapshot.context(None)?).map(Into::into))
        });
        answer.await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let uri = params.text_document.uri.clone();
        let answer = self.shared.read(&params.text_document.uri, move |snapshot| {
            let lens = |(at, offer): (_, Offer)| CodeLens {
                range: convert::range(snapshot.db, at),
                command: Some(command(&uri, offer.title.into(), offer)),
                data: None,
            };
            Ok(Some(offers::lenses(snapshot.db, &snapshot.context(None)?).into_iter().map(lens).collect()))
        });
        answer.await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        // A view is none of the kinds that a client asks for by name, such as a quick fix.
        if params
            .context
            .only
            .is_some_and(|kinds| !kinds.is_empty() && !kinds.contains(&CodeActionKind::EMPTY))
        {
            return Ok(None);
        }
        let uri = params.text_document.uri.clone();
        let answer = self.shared.read(&params.text_document.uri, move |snapshot| {
            let (db, context) = (snapshot.db, snapshot.context(None)?);
            let action = |offer: Offer| {
                let title = format!(
                    "Show {} of {}",
                    offer.title,
                    offer.function.as_deref().unwrap_or("the whole shader")
                );
                CodeAction {
                    title: title.clone(),
                    command: Some(command(&uri, title, offer)),
                    ..CodeAction::default()
                }
                .into()
            };
            Ok(Some(
                offers::actions(db, &context, convert::offset_in(db, context.file, params.range.start))
                    .into_iter()
                    .map(action)
                    .collect(),
            ))
        });
        answer.await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<serde_json::Value>> {
        let argument = params.arguments.into_iter().next().filter(|_| params.command == SHOW_VIEW);
        let view = serde_json::from_value(argument.unwrap_or_default())
            .map_err(|error| Error::invalid_params(error.to_string()))?;
        let uri = views::show_as_file(&self.shared, view).await?;
        if self.shared.lock().can_show_documents {
            self.client
                .show_document(ShowDocumentParams {
                    uri: uri.clone(),
                    external: None,
                    take_focus: Some(true),
                    selection: None,
                })
                .await?;
        } else {
            self.client
                .show_message(MessageType::INFO, format!("The view is in {}", convert::path(&uri).display()))
                .await;
        }
        Ok(Some(serde_json::json!({ "uri": uri })))
    }
}
