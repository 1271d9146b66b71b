//! Help with typing: hovers, completion, signatures, hints, formatting, and the actions on offer.

use lanescope_driver::editor::{Completion, Indent, Kind};
use lanescope_driver::{Database, Location as Place};
use lanescope_ide::complete::complete;
use lanescope_ide::context::Context;
use lanescope_ide::diagnostics::diagnostics;
use lanescope_ide::hints::{self, Hint};
use lanescope_ide::hover;
use lanescope_ide::offers::{self, Offer};
use lsp_types::*;
use tower_lsp::jsonrpc::Result;

use super::protocol::{SHOW_VIEW, ViewChoices, ViewParams};
use super::state::Snapshot;
use super::{convert, quick_fixes};

fn documentation(description: &str, is_rendered: bool) -> Documentation {
    match convert::markup(description.into(), is_rendered) {
        content if is_rendered => Documentation::MarkupContent(content),
        content => Documentation::String(content.value),
    }
}

pub(super) fn hover(snapshot: &mut Snapshot<'_>, context: &Context, position: Position) -> Option<Hover> {
    let db = snapshot.db;
    let (text, at) = hover::hover(db, context, convert::offset_in(db, context.file, position))?;
    Some(Hover {
        contents: HoverContents::Markup(convert::markup(text, snapshot.client.renders_hovers)),
        range: Some(convert::range(db, at)),
    })
}

fn completion_kind(kind: Kind) -> CompletionItemKind {
    match kind {
        Kind::Macro | Kind::Constant => CompletionItemKind::CONSTANT,
        Kind::Function => CompletionItemKind::FUNCTION,
        Kind::Parameter | Kind::Variable | Kind::ReadOnly => CompletionItemKind::VARIABLE,
        Kind::Member => CompletionItemKind::FIELD,
        Kind::Struct | Kind::Block | Kind::Type => CompletionItemKind::STRUCT,
        Kind::Label => CompletionItemKind::REFERENCE,
        Kind::Keyword => CompletionItemKind::KEYWORD,
        Kind::File => CompletionItemKind::FILE,
        Kind::Folder => CompletionItemKind::FOLDER,
    }
}

pub(super) fn completion(
    snapshot: &Snapshot<'_>,
    context: &Context,
    position: Position,
    trigger: Option<&str>,
) -> Option<CompletionList> {
    let db = snapshot.db;
    let (file, end) = (context.file, convert::offset_in(db, context.file, position));
    let mut found = complete(db, context, end)?;
    // A division is no reason for a list.
    found.items.retain(|item| {
        !matches!(trigger, Some("/" | "\"")) || matches!(item.kind, Kind::File | Kind::Folder)
    });
    let range = convert::range(db, Place { file, start: found.start, end });
    let item = |(rank, item): (usize, Completion)| CompletionItem {
        // A client finds the start of a word by itself, but a file's name may be several.
        text_edit: matches!(item.kind, Kind::File | Kind::Folder)
            .then(|| TextEdit::new(range, item.label.to_string()).into()),
        label: item.label.into(),
        kind: Some(completion_kind(item.kind)),
        detail: item.detail,
        documentation: item.description.map(|text| documentation(text, snapshot.client.renders_completions)),
        sort_text: Some(format!("{rank:03}")),
        ..CompletionItem::default()
    };
    Some(CompletionList {
        is_incomplete: true,
        items: found.items.into_iter().enumerate().map(item).collect(),
    })
}

pub(super) fn signature_help(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    position: Position,
) -> Option<SignatureHelp> {
    let (db, client) = (snapshot.db, snapshot.client);
    let help = context.shader.editor().signature_help(
        db,
        context.file,
        convert::offset_in(db, context.file, position),
    )?;
    // Labels are ASCII, so their offsets hold in any encoding.
    let parameter = |label: &str, bytes: std::ops::Range<usize>| ParameterInformation {
        label: match client.takes_label_offsets {
            true => ParameterLabel::LabelOffsets([bytes.start as u32, bytes.end as u32]),
            false => ParameterLabel::Simple(label[bytes].into()),
        },
        documentation: None,
    };
    let signature = |(label, parameters): (String, Vec<_>)| SignatureInformation {
        documentation: help.description.map(|text| documentation(text, client.renders_signatures)),
        parameters: Some(parameters.into_iter().map(|bytes| parameter(&label, bytes)).collect()),
        label,
        active_parameter: None,
    };
    Some(SignatureHelp {
        signatures: help.signatures.into_iter().map(signature).collect(),
        active_signature: Some(help.active_signature as u32),
        active_parameter: Some(help.active_parameter as u32),
    })
}

pub(super) fn inlay_hints(snapshot: &Snapshot<'_>, context: &Context, range: Range) -> Vec<InlayHint> {
    let (db, wanted) = (snapshot.db, snapshot.settings.inlay_hints);
    let hint = |(offset, hint)| {
        let (label, kind, tooltip) = match hint {
            Hint::Parameter(name) => (format!("{name}:"), Some(InlayHintKind::PARAMETER), None),
            Hint::Remark(text, tooltip) => (text, None, Some(tooltip.to_owned().into())),
        };
        InlayHint {
            position: convert::range(db, Place { file: context.file, start: offset, end: offset }).start,
            label: label.into(),
            padding_left: Some(kind.is_none()),
            padding_right: Some(kind.is_some()),
            kind,
            tooltip,
            text_edits: None,
            data: None,
        }
    };
    let of_section = |own: &Context| hints::hints(db, own, convert::place(db, own.file, range), wanted);
    snapshot.of_each_section(context, of_section).into_iter().map(hint).collect()
}

/// With a range, only the edits that end within it.
pub(super) fn formatting(
    snapshot: &Snapshot<'_>,
    options: &FormattingOptions,
    range: Option<Range>,
) -> Result<Option<Vec<TextEdit>>> {
    let (db, context) = (snapshot.db, snapshot.context(None)?);
    let is_a_shader = !context.is_project_file(db)
        && !context.is_foreign(db)
        && !snapshot.is_c
        && !context.is_in_script(db);
    let Some(format) = context.shader.editor().formatter().filter(|_| is_a_shader) else { return Ok(None) };
    let (file, indent) =
        (context.file, Indent { width: options.tab_size as usize, uses_tabs: !options.insert_spaces });
    snapshot.destinations(file)?;
    let wanted = range.map_or(0..usize::MAX, |range| convert::place(db, file, range).range());
    let edits = format(file.text(db), indent, wanted.start..=wanted.end)
        .ok_or_else(|| convert::refusal("formatting would change this file's tokens".into()))?;
    let place =
        |bytes: std::ops::Range<usize>| Place { file, start: bytes.start as u32, end: bytes.end as u32 };
    Ok(Some(
        edits
            .into_iter()
            .map(|(bytes, text)| TextEdit::new(convert::range(db, place(bytes)), text))
            .collect(),
    ))
}

fn command(uri: &Url, context: &Context, title: String, offer: Offer) -> Command {
    let target = offer.target.map(|target| target.to_string());
    let variant = context.variant.clone().filter(|_| context.sections.len() > 1);
    let choices = ViewChoices { function: offer.function, target, variant, ..ViewChoices::default() };
    let params = ViewParams {
        text_document: TextDocumentIdentifier::new(uri.clone()),
        view: offer.view.into(),
        choices,
    };
    Command {
        title,
        command: SHOW_VIEW.into(),
        arguments: serde_json::to_value(params).ok().map(|params| vec![params]),
    }
}

pub(super) fn code_lenses(db: &Database, context: &Context, uri: &Url) -> Vec<CodeLens> {
    let lens = |(at, offer): (_, Offer)| CodeLens {
        range: convert::range(db, at),
        command: Some(command(uri, context, offer.title.clone(), offer)),
        data: None,
    };
    offers::lenses(db, context).into_iter().map(lens).collect()
}

pub(super) fn code_actions(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    params: &CodeActionParams,
) -> CodeActionResponse {
    let (db, uri) = (snapshot.db, &params.text_document.uri);
    let wants = |kind| {
        params.context.only.as_ref().is_none_or(|kinds| {
            kinds.is_empty() || kinds.contains(&kind) || kinds.contains(&CodeActionKind::EMPTY)
        })
    };
    let mut actions = Vec::new();
    let is_on_these_lines = |at| {
        let range = convert::range(db, at);
        range.start.line <= params.range.end.line && params.range.start.line <= range.end.line
    };
    for report in diagnostics(db, context)
        .into_iter()
        .filter(|report| wants(CodeActionKind::QUICKFIX) && is_on_these_lines(report.at))
    {
        actions.extend(quick_fixes::of(snapshot, context, uri, report));
    }
    // A view is none of the kinds that a client asks for by name.
    for offer in offers::actions(db, context, convert::offset_in(db, context.file, params.range.start))
        .into_iter()
        .filter(|_| wants(CodeActionKind::EMPTY))
    {
        let title =
            format!("Show {} of {}", offer.title, offer.function.as_deref().unwrap_or("the whole shader"));
        actions.push(CodeAction {
            title: title.clone(),
            command: Some(command(uri, context, title, offer)),
            ..CodeAction::default()
        });
    }
    actions.into_iter().map(Into::into).collect()
}
