//! Each request and notification, and where it is served.

use std::sync::Arc;

use lanescope_driver::project;
use lanescope_ide::choice::Choice;
use lanescope_ide::context::Context;
use lsp_types::notification::{DidChangeWatchedFiles, Notification};
use lsp_types::*;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::{Client, LanguageServer};

use super::capabilities::{Abilities, capabilities};
use super::input::Lost;
use super::protocol::{
    ChoicesParams, ChoicesResult, ExplainParams, PassesResult, SHOW_VIEW, SelectParams, SelectVariantParams,
    USE_OPENGL, ViewParams, ViewResult,
};
use super::state::{Shared, Snapshot, State, until_not_overtaken};
use super::uris::spelled_path;
use super::{building, convert, editing, navigation, overview, quick_fixes, rename, running, tokens, views};

pub(super) struct Backend {
    pub client: Client,
    pub shared: Arc<Shared>,
}

impl Backend {
    /// Answers a request about a document, within the shader that it is seen in. One in another language gets
    /// an empty answer.
    async fn answer<T: Default + Send + 'static>(
        &self,
        document: TextDocumentIdentifier,
        work: impl FnOnce(&mut Snapshot<'_>, &Context) -> T + Clone + Send + 'static,
    ) -> Result<T> {
        let in_context = |snapshot: &mut Snapshot<'_>| {
            let context = snapshot.context(None)?;
            Ok(if context.is_foreign(snapshot.db) { T::default() } else { work(snapshot, &context) })
        };
        self.shared.read_version(&document.uri, in_context).await
    }

    /// As [`Self::answer`], about a position. If `#if` leaves that out, the shader is seen as if it did not.
    async fn answer_at<T: Default + Send + 'static>(
        &self,
        TextDocumentPositionParams { text_document, position }: TextDocumentPositionParams,
        work: impl FnOnce(&mut Snapshot<'_>, &Context, Position) -> T + Clone + Send + 'static,
    ) -> Result<T> {
        let in_context = move |snapshot: &mut Snapshot<'_>| {
            let (db, Some(mut context)) = (snapshot.db, snapshot.context_at(position)?) else {
                return Ok(T::default());
            };
            let offset = convert::offset_in(db, context.file, position);
            context.shader = context.shader.reaching(db, context.file, offset);
            Ok(work(snapshot, &context, position))
        };
        self.shared.read_version(&text_document.uri, in_context).await
    }

    /// As [`Self::answer_at`], but a keystroke that overtakes it only starts it again. Editors ask for this
    /// help once in a word, and close it on an error.
    async fn answer_while_typing<T: Default + Send + 'static>(
        &self,
        place: TextDocumentPositionParams,
        work: impl FnOnce(&mut Snapshot<'_>, &Context, Position) -> T + Clone + Send + Sync + 'static,
    ) -> Result<T> {
        until_not_overtaken(|| self.answer_at(place.clone(), work.clone())).await
    }

    /// Has the client ask again for what it has drawn, after a change that was no edit of the document.
    fn refresh(&self) {
        let (client, abilities) = (self.client.clone(), self.shared.lock().client);
        tokio::spawn(async move {
            if abilities.refreshes_tokens {
                _ = client.semantic_tokens_refresh().await;
            }
            if abilities.refreshes_hints {
                _ = client.inlay_hint_refresh().await;
            }
        });
    }

    async fn configure(&self, settings: serde_json::Value) {
        let mut outcome = Ok(());
        self.shared.update(|state| outcome = state.configure(settings));
        if let Err(error) = outcome {
            self.client
                .show_message(MessageType::WARNING, format!("lanescope ignores its settings: {error}"))
                .await;
        }
    }

    pub(super) async fn malformed(&self, lost: Lost) -> Result<()> {
        if lost.has_text {
            self.shared.lock().lose_change(lost.uri);
        }
        Err(Error::parse_error())
    }

    pub(super) async fn view(&self, params: ViewParams) -> Result<ViewResult> {
        views::view(&self.shared, params).await
    }

    pub(super) async fn choices(&self, params: ChoicesParams) -> Result<ChoicesResult> {
        until_not_overtaken(|| self.shared.read(&params.text_document.uri, overview::choices)).await
    }

    pub(super) async fn passes(&self, params: ViewParams) -> Result<PassesResult> {
        let ViewParams { text_document, choices, .. } = params;
        let work = move |snapshot: &mut Snapshot<'_>| views::passes(snapshot, choices);
        until_not_overtaken(|| self.shared.read(&text_document.uri, work.clone())).await
    }

    pub(super) async fn explain(&self, params: ExplainParams) -> Result<Option<Hover>> {
        Ok(views::explain(params, self.shared.lock().client.renders_hovers))
    }

    pub(super) async fn overview(&self, params: ChoicesParams) -> Result<overview::Overview> {
        until_not_overtaken(|| self.shared.read(&params.text_document.uri, overview::overview)).await
    }

    pub(super) async fn includer(&self, params: ChoicesParams) -> Result<Option<overview::Includer>> {
        overview::includer(&self.shared, &params.text_document.uri).await
    }

    pub(super) async fn select(&self, SelectParams { profile, subgroup_size, target }: SelectParams) {
        let target = target.and_then(|name| name.parse().ok());
        self.shared.update(|state| state.select(Choice { profile, subgroup_size, target }));
        self.refresh();
    }

    pub(super) async fn runnables(&self, params: ChoicesParams) -> Result<Vec<running::Runnable>> {
        until_not_overtaken(|| self.shared.read(&params.text_document.uri, running::runnables)).await
    }

    pub(super) async fn run(&self, params: running::RunParams) -> Result<running::RunResult> {
        running::run(&self.shared, params).await
    }

    pub(super) async fn select_variant(&self, params: SelectVariantParams) {
        self.shared.update(|state| state.select_variant(&params.text_document.uri, params.variant));
        self.refresh();
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(params.capabilities);
        convert::count_in_bytes(abilities.prefers_utf8);
        let folders =
            params.workspace_folders.map(|folders| folders.into_iter().map(|folder| folder.uri).collect());
        self.shared.update(|state| {
            state.client = abilities;
            state.change_folders(folders.unwrap_or_else(|| Vec::from_iter(params.root_uri)), Vec::new());
        });
        self.configure(params.initialization_options.unwrap_or_default()).await;
        let server_info =
            ServerInfo { name: "lanescope".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: capabilities(abilities), server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        tracing::info!("lanescope {} has started", env!("CARGO_PKG_VERSION"));
        if !self.shared.lock().client.watches_files {
            return;
        }
        let glob_pattern = format!("**/*.{{{}}}", project::known_suffixes().join(",")).into();
        let watchers = vec![FileSystemWatcher { glob_pattern, kind: None }];
        let options = serde_json::to_value(DidChangeWatchedFilesRegistrationOptions { watchers }).ok();
        let registration = Registration {
            id: "files".into(),
            method: DidChangeWatchedFiles::METHOD.into(),
            register_options: options,
        };
        // Without it, the disk is still scanned whenever a file is opened, saved or closed.
        _ = self.client.register_capability(vec![registration]).await;
    }

    async fn shutdown(&self) -> Result<()> {
        self.shared.lock().is_shut_down = true;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, language_id } = params.text_document;
        self.shared.update(|state| state.open(uri, version, text, &language_id));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.shared.update(|state| {
            state.edit(&params.text_document.uri, params.text_document.version, params.content_changes)
        });
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.shared.update(|state| state.close(params.text_document.uri));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.shared.update(State::suspect_the_disk);
        self.shared.measure_again(None, |measurement| measurement.saved.clear());
        self.refresh();
        building::build(&self.client, &self.shared, params.text_document.uri).await;
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.shared.update(State::suspect_the_disk);
        self.shared.measure_again(None, |measurement| measurement.saved.clear());
        self.refresh();
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.configure(params.settings).await;
        self.refresh();
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let uris = |folders: Vec<WorkspaceFolder>| folders.into_iter().map(|folder| folder.uri).collect();
        self.shared
            .update(|state| state.change_folders(uris(params.event.added), uris(params.event.removed)));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.answer_at(params.text_document_position_params, editing::hover).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let trigger = params.context.and_then(|context| context.trigger_character);
        self.answer_while_typing(params.text_document_position, move |it, context, position| {
            editing::completion(it, context, position, trigger.as_deref()).map(Into::into)
        })
        .await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        self.answer_while_typing(params.text_document_position_params, editing::signature_help).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let found = self.answer_at(params.text_document_position_params, navigation::definition).await?;
        Ok(found.map(Into::into))
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.answer_at(params.text_document_position, move |it, context, position| {
            navigation::references(it, context, position, params.context.include_declaration)
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        self.answer_at(params.text_document_position_params, |it, context, position| {
            navigation::highlights(it.db, context, position)
        })
        .await
    }

    async fn prepare_rename(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        let prepare = move |it: &mut Snapshot<'_>| {
            it.context_at(params.position)?
                .and_then(|context| rename::prepare(it.db, &context, params.position))
                .transpose()
        };
        Ok(self
            .shared
            .read_version(&params.text_document.uri, prepare)
            .await?
            .map(PrepareRenameResponse::Range))
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position;
        rename::rename(&self.shared, text_document.uri, position, params.new_name).await.map(Some)
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(params.text_document, |it, context| navigation::document_symbols(it, context)).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        self.shared
            .read_workspace(move |snapshot| Ok(Some(navigation::workspace_symbols(snapshot, &params.query))))
            .await
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        self.answer(params.text_document, |it, context| {
            let is_ours = !it.is_c && !context.is_in_script(it.db);
            is_ours.then(|| tokens::tokens(it.db, context, &it.beside(context))).flatten().map(Into::into)
        })
        .await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.answer(params.text_document, |it, context| navigation::folds(it.db, context)).await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.answer(params.text_document, |it, context| {
            Some(it.of_each_section(context, |own| navigation::links(it, own)))
        })
        .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer(params.text_document, move |it, context| {
            Some(editing::inlay_hints(it, context, params.range))
        })
        .await
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let DocumentFormattingParams { text_document, options, .. } = params;
        self.shared.read(&text_document.uri, move |it| editing::formatting(it, &options, None)).await
    }

    async fn range_formatting(&self, params: DocumentRangeFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let DocumentRangeFormattingParams { text_document, options, range, .. } = params;
        self.shared.read(&text_document.uri, move |it| editing::formatting(it, &options, Some(range))).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let uri = params.text_document.uri.clone();
        self.answer(params.text_document, move |it, context| {
            Some(it.of_each_section(context, |own| editing::code_lenses(it.db, own, &uri)))
        })
        .await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let uri = params.text_document.uri.clone();
        let actions = move |it: &mut Snapshot<'_>| {
            Ok(it.context_at(params.range.start)?.map(|context| editing::code_actions(it, &context, &params)))
        };
        self.shared.read_version(&uri, actions).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<serde_json::Value>> {
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        let invalid = |error: serde_json::Error| Error::invalid_params(error.to_string());
        let view = match params.command.as_str() {
            SHOW_VIEW => serde_json::from_value(argument).map_err(invalid)?,
            USE_OPENGL => {
                let uri = serde_json::from_value(argument).map_err(invalid)?;
                return quick_fixes::use_opengl(&self.shared, &uri).await.map(|()| None);
            }
            other => return Err(Error::invalid_params(format!("there is no command `{other}`"))),
        };
        let uri = views::show_as_file(&self.shared, view).await?;
        if self.shared.lock().client.shows_documents {
            let params = ShowDocumentParams {
                uri: uri.clone(),
                external: None,
                take_focus: Some(true),
                selection: None,
            };
            self.client.show_document(params).await?;
        } else {
            self.client
                .show_message(MessageType::INFO, format!("The view is in {}", spelled_path(&uri).display()))
                .await;
        }
        Ok(Some(serde_json::json!({ "uri": uri })))
    }
}
