//! What the server offers, and what it needs to know of the client.

use lsp_types::*;

use super::protocol::{SHOW_VIEW, USE_OPENGL};
use super::tokens;

#[derive(Clone, Copy, Default)]
pub(super) struct Abilities {
    pub shows_documents: bool,
    pub watches_files: bool,
    pub shows_progress: bool,
    /// It can be told to ask again for colours, for hints, and for lenses.
    pub refreshes_tokens: bool,
    pub refreshes_hints: bool,
    pub refreshes_lenses: bool,
    pub prefers_utf8: bool,
    pub takes_versioned_edits: bool,
    /// Where it takes Markdown.
    pub renders_hovers: bool,
    pub renders_completions: bool,
    pub renders_signatures: bool,
    /// A parameter can be given as a range of its signature, and not only as text.
    pub takes_label_offsets: bool,
    pub nests_symbols: bool,
}

impl Abilities {
    pub(super) fn of(client: ClientCapabilities) -> Abilities {
        let (window, workspace) = (client.window.unwrap_or_default(), client.workspace.unwrap_or_default());
        let encodings = client.general.and_then(|general| general.position_encodings).unwrap_or_default();
        let document = client.text_document.unwrap_or_default();
        let completion = document.completion.and_then(|it| it.completion_item).unwrap_or_default();
        let signature = document.signature_help.and_then(|it| it.signature_information).unwrap_or_default();
        let has_markdown =
            |kinds: Option<Vec<_>>| kinds.is_some_and(|kinds| kinds.contains(&MarkupKind::Markdown));
        Abilities {
            renders_hovers: has_markdown(document.hover.and_then(|it| it.content_format)),
            renders_completions: has_markdown(completion.documentation_format),
            renders_signatures: has_markdown(signature.documentation_format),
            takes_label_offsets: signature.parameter_information.and_then(|it| it.label_offset_support)
                == Some(true),
            nests_symbols: document.document_symbol.and_then(|it| it.hierarchical_document_symbol_support)
                == Some(true),
            shows_documents: window.show_document.is_some_and(|show| show.support),
            watches_files: workspace.did_change_watched_files.and_then(|it| it.dynamic_registration)
                == Some(true),
            shows_progress: window.work_done_progress == Some(true),
            refreshes_tokens: workspace.semantic_tokens.and_then(|it| it.refresh_support) == Some(true),
            refreshes_hints: workspace.inlay_hint.and_then(|it| it.refresh_support) == Some(true),
            refreshes_lenses: workspace.code_lens.and_then(|it| it.refresh_support) == Some(true),
            takes_versioned_edits: workspace.workspace_edit.and_then(|it| it.document_changes) == Some(true),
            prefers_utf8: encodings.first() == Some(&PositionEncodingKind::UTF8),
        }
    }
}

pub(super) fn capabilities(client: Abilities) -> ServerCapabilities {
    let characters = |all: &str| Some(all.chars().map(String::from).collect());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let tokens = SemanticTokensOptions {
        legend: tokens::legend(),
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    ServerCapabilities {
        position_encoding: Some(if client.prefers_utf8 {
            PositionEncodingKind::UTF8
        } else {
            PositionEncodingKind::UTF16
        }),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: characters(".#\"/"),
            ..Default::default()
        }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: characters("(,"),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        semantic_tokens_provider: Some(tokens.into()),
        folding_range_provider: Some(true.into()),
        document_link_provider: Some(DocumentLinkOptions {
            resolve_provider: None,
            work_done_progress_options: Default::default(),
        }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        document_range_formatting_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: vec![SHOW_VIEW.into(), USE_OPENGL.into()],
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}
