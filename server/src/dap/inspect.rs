//! The requests that look at a stopped shader: its stack, its variables, expressions, and all lanes at once.

use lanescope_debug::{BRIEF, Datum, Frame, FrameId, Lane, Scope, Stop};
use serde::Deserialize;
use serde_json::{Value, json};

use super::session::{OfThread, Session};

/// A frame's id has its lane above this many depths.
const MAX_DEPTH: usize = 1 << 14;
/// The most elements in one answer. A client that wants more asks for them by pages.
const MAX_CHILDREN: u64 = 10_000;
/// For a value that is copied, or asked for in the console.
const LONG: usize = 1 << 16;

/// What has children.
#[derive(Clone)]
pub(super) enum Expandable {
    Scope(FrameId, Scope),
    /// With an expression for it.
    Datum(FrameId, String, Datum),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StackTrace {
    #[serde(flatten)]
    thread: OfThread,
    start_frame: Option<usize>,
    levels: Option<usize>,
}

/// With no frame, it is the focus's innermost.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InFrame {
    frame_id: Option<usize>,
    #[serde(default)]
    expression: String,
    #[serde(default)]
    expressions: Vec<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Children {
    variables_reference: usize,
    filter: Option<String>,
    start: Option<u64>,
    count: Option<u64>,
}

/// A child of something that has been listed, or else an expression.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Naming {
    variables_reference: Option<usize>,
    #[serde(alias = "expression")]
    name: String,
    frame_id: Option<usize>,
}

/// The expression for a part, given that for the whole.
fn path_to(whole: &str, part: &str) -> String {
    let is_plain = whole.chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c));
    let (whole, dot) = (
        if is_plain { whole.into() } else { format!("({whole})") },
        if part.starts_with('[') { "" } else { "." },
    );
    format!("{whole}{dot}{part}")
}

impl Session<'_> {
    fn frame(&self, id: Option<usize>) -> Result<FrameId, String> {
        let Some(id) = id else { return Ok(FrameId { lane: self.debugger.focus_lane(), depth: 0 }) };
        let frame =
            id.checked_sub(1).map(|index| FrameId { lane: index / MAX_DEPTH, depth: index % MAX_DEPTH });
        frame
            .filter(|frame| frame.lane < self.debugger.machine().lanes())
            .ok_or_else(|| format!("there is no frame {id}"))
    }

    fn expandable(&self, reference: usize) -> Result<Expandable, String> {
        let found = reference.checked_sub(1).and_then(|index| self.expandable.get(index));
        found.cloned().ok_or_else(|| "that variable is from an earlier stop".into())
    }

    fn refer_to(&mut self, expandable: Expandable) -> usize {
        self.expandable.push(expandable);
        self.expandable.len()
    }

    pub(super) fn stack_trace(&self, arguments: StackTrace) -> Result<Value, String> {
        let lane = self.lane_of(arguments.thread)?;
        let (stack, absence) = (self.debugger.stack(lane), self.debugger.absence(lane));
        let describe = |(depth, Frame { function, place }): (usize, &Frame)| {
            let mut object =
                place.map_or_else(|| json!({ "line": 0, "column": 0 }), |place| self.describe_place(place));
            object["id"] = (lane * MAX_DEPTH + depth + 1).into();
            object["name"] = absence
                .as_ref()
                .filter(|_| depth == 0)
                .map_or(function.clone(), |it| format!("{function} ({it})"))
                .into();
            object
        };
        let levels = arguments.levels.filter(|&levels| levels > 0).unwrap_or(MAX_DEPTH);
        let frames =
            stack.iter().enumerate().take(MAX_DEPTH).skip(arguments.start_frame.unwrap_or(0)).take(levels);
        Ok(json!({ "stackFrames": frames.map(describe).collect::<Value>(), "totalFrames": stack.len() }))
    }

    pub(super) fn scopes(&mut self, arguments: InFrame) -> Result<Value, String> {
        let (frame, mut scopes) = (self.frame(arguments.frame_id)?, Vec::new());
        for scope in Scope::ALL {
            let count = self.debugger.variables(frame, scope).len();
            if count > 0 || scope == Scope::Locals {
                let reference = self.refer_to(Expandable::Scope(frame, scope));
                scopes.push(json!({ "name": format!("{scope:?}"), "variablesReference": reference, "namedVariables": count, "expensive": false }));
            }
        }
        scopes[0]["presentationHint"] = "locals".into();
        Ok(json!({ "scopes": scopes }))
    }

    /// An object with the value under `key`, the type, and the way to the children.
    fn describe(&mut self, (frame, path, datum): (FrameId, String, Datum), key: &str, limit: usize) -> Value {
        let (machine, count) = (self.debugger.machine(), datum.count(self.debugger.machine()));
        let mut object = json!({ key: datum.show(machine, limit), "type": datum.type_name(machine), "variablesReference": 0 });
        if count > 0 {
            let kind = if datum.ty.as_array().is_some() { "indexedVariables" } else { "namedVariables" };
            object[kind] = count.min(i32::MAX as u64).into();
            object["variablesReference"] = self.refer_to(Expandable::Datum(frame, path, datum)).into();
        }
        object
    }

    /// Each with its name, and an expression for it.
    fn children(
        &self,
        parent: &Expandable,
        start: u64,
        count: u64,
    ) -> Vec<(String, (FrameId, String, Datum))> {
        match parent {
            &Expandable::Scope(frame, scope) => {
                let variables = self
                    .debugger
                    .variables(frame, scope)
                    .into_iter()
                    .skip(start as usize)
                    .take(count as usize);
                variables.map(|(name, datum)| (name.to_string(), (frame, name.to_string(), datum))).collect()
            }
            Expandable::Datum(frame, path, whole) => {
                let machine = self.debugger.machine();
                let child = |index: u64| {
                    let (index, part) = (index as u32, whole.part(machine, index.try_into().ok()?)?);
                    let name = whole.name_of_part(index);
                    Some((name.clone(), (*frame, path_to(path, &name), part)))
                };
                (start..whole.count(machine)).take(count as usize).filter_map(child).collect()
            }
        }
    }

    pub(super) fn variables(&mut self, arguments: Children) -> Result<Value, String> {
        let parent = self.expandable(arguments.variables_reference)?;
        let is_array = matches!(&parent, Expandable::Datum(.., datum) if datum.ty.as_array().is_some());
        let count = match arguments.filter.as_deref() {
            Some(filter) if (filter == "indexed") != is_array => 0,
            _ => arguments.count.filter(|&count| count > 0).unwrap_or(MAX_CHILDREN).min(MAX_CHILDREN),
        };
        let mut variables = Vec::new();
        for (name, child) in self.children(&parent, arguments.start.unwrap_or(0), count) {
            let (path, mut object) = (child.1.clone(), self.describe(child, "value", BRIEF));
            (object["name"], object["evaluateName"]) = (name.into(), path.into());
            object["presentationHint"] = json!({ "attributes": ["readOnly"] });
            variables.push(object);
        }
        Ok(json!({ "variables": variables }))
    }

    pub(super) fn evaluate(&mut self, arguments: InFrame) -> Result<Value, String> {
        let frame = self.frame(arguments.frame_id)?;
        let datum = self.debugger.evaluate(frame, &arguments.expression)?;
        let limit =
            if matches!(arguments.context.as_deref(), Some("clipboard" | "repl")) { LONG } else { BRIEF };
        Ok(self.describe((frame, arguments.expression, datum), "result", limit))
    }

    pub(super) fn find(&self, naming: &Naming) -> Result<(FrameId, String, Datum), String> {
        let Some(reference) = naming.variables_reference.filter(|&reference| reference > 0) else {
            let frame = self.frame(naming.frame_id)?;
            return Ok((frame, naming.name.clone(), self.debugger.evaluate(frame, &naming.name)?));
        };
        let index = naming.name.trim_matches(['[', ']']).parse().ok();
        let children = self.children(
            &self.expandable(reference)?,
            index.unwrap_or(0),
            index.map_or(MAX_CHILDREN, |_| 1),
        );
        let found = children.into_iter().find(|(name, _)| *name == naming.name);
        found.map(|(_, child)| child).ok_or_else(|| format!("there is no `{}` there", naming.name))
    }

    pub(super) fn origin(&mut self, naming: Naming) -> Result<Stop, String> {
        let (frame, name, datum) = self.find(&naming)?;
        self.debugger.go_to_origin(frame, (&name, &datum), &self.connection.interrupt)
    }

    pub(super) fn lanes(&self, arguments: InFrame) -> Result<Value, String> {
        Ok(
            json!({ "values": self.debugger.across_lanes(self.frame(arguments.frame_id)?, &arguments.expression)? }),
        )
    }

    pub(super) fn lane_table(&self, arguments: InFrame) -> Result<Value, String> {
        let frame = self.frame(arguments.frame_id)?;
        let table = self.debugger.lane_table(frame, &arguments.expressions)?;
        let lane = |Lane { index, name, absence, place }: Lane| {
            let thread = self.debugger.threads().contains(&index).then(|| self.thread_of(index));
            let place = place.map(|place| self.describe_place(place));
            json!({ "name": name, "threadId": thread, "isSelected": index == frame.lane, "absence": absence, "place": place })
        };
        let rows = table.rows.into_iter().map(|(name, values)| json!({ "name": name, "values": values }));
        Ok(
            json!({ "lanes": table.lanes.into_iter().map(lane).collect::<Value>(), "rows": rows.collect::<Value>() }),
        )
    }
}
