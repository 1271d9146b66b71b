//! A translator's text, and the comment at its top that tells an application how to use it.

use lanescope_ir::{Decoration, Global, Name, public_name};
use lanescope_source::Span;
use serde::Serialize;

use crate::Translation;

const MARK: &str = "// Translated by lanescope";

/// Whether a text is a [`Translation`]'s, and not a person's.
pub fn is_translation(text: &str) -> bool {
    text.lines().take(2).any(|line| line.starts_with(MARK))
}

/// Where a resource is in the translated text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Binding {
    pub name: String,
    /// These two are the source's. Push constants have neither, and nor has what the translator adds.
    pub set: Option<u32>,
    pub binding: Option<u32>,
    /// In the language's own terms, such as `buffer(2)` or `register(t0, space1)`.
    pub slot: String,
}

impl Binding {
    pub(crate) fn of(global: &Global, slot: String) -> Binding {
        let binding = global.decorations.get(Decoration::Binding);
        let set = binding.map(|_| global.decorations.get(Decoration::DescriptorSet).unwrap_or(0));
        Binding { name: public_name(&global.name).into(), set, binding, slot }
    }

    pub(crate) fn added(name: &str, slot: String) -> Binding {
        Binding { name: name.into(), set: None, binding: None, slot }
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    /// The language with its version.
    pub title: String,
    /// Sentences for whoever writes the application.
    pub notes: Vec<String>,
    pub bindings: Vec<Binding>,
    pub lines: Vec<(String, Span)>,
}

impl Draft {
    /// Takes a text whose `marker` lines say where the lines after them came from, until their function ends.
    pub(crate) fn add_marked(&mut self, text: &str, marker: impl Fn(&str) -> Option<Span>) {
        let mut span = Span::NONE;
        for line in text.trim().lines() {
            if let Some(marked) = marker(line.trim_start()) {
                span = marked;
                continue;
            }
            let is_code = line.contains(char::is_alphanumeric);
            self.lines.push((line.trim_end().into(), if is_code { span } else { Span::NONE }));
            if line == "}" {
                span = Span::NONE;
            }
        }
    }

    fn comment(&self) -> impl Iterator<Item = String> {
        let origin = |it: &Binding| match it.set.zip(it.binding) {
            Some((set, binding)) => format!("{} (set {set}, binding {binding})", it.name),
            None => it.name.clone(),
        };
        let width = self.bindings.iter().map(|it| origin(it).chars().count()).max().unwrap_or(0);
        let bindings = self.bindings.iter().map(move |it| format!("  {:width$}  {}", origin(it), it.slot));
        // A name from SPIR-V could end the comment, or join the next line to it.
        let is_safe = |character: char| {
            character == ' ' || !(character.is_control() || character.is_whitespace() || character == '\\')
        };
        let rest = self
            .notes
            .iter()
            .cloned()
            .chain(bindings)
            .map(move |line| format!("// {}", line.replace(|it| !is_safe(it), "_")));
        [format!("{MARK} to {}.", self.title)].into_iter().chain(rest).chain([String::new()])
    }

    pub(crate) fn finish(mut self, entry: Option<Name>) -> Translation {
        // In GLSL ES nothing may come before the version.
        let top = usize::from(self.lines.first().is_some_and(|(line, _)| line.starts_with("#version")));
        let comment = Vec::from_iter(self.comment().map(|line| (line, Span::NONE)));
        self.lines.splice(top..top, comment);
        self.lines.dedup_by(|line, before| line.0.is_empty() && before.0.is_empty());
        let (text, spans) = self.lines.into_iter().map(|(line, span)| (line + "\n", span)).unzip();
        Translation { entry, text, spans, bindings: self.bindings }
    }
}
