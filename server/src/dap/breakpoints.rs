//! The requests that say where to stop.

use lanescope_debug::{Accesses, BreakpointRequest, DataBreakpoint, Placed, Region};
use serde::Deserialize;
use serde_json::{Value, json};

use super::inspect::Naming;
use super::session::Session;

#[derive(Deserialize)]
pub(super) struct SetBreakpoints {
    source: Source,
    #[serde(default)]
    breakpoints: Vec<SourceBreakpoint>,
}

#[derive(Deserialize)]
struct Source {
    path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceBreakpoint {
    line: u32,
    column: Option<u32>,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Filters {
    filters: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct SetDataBreakpoints {
    breakpoints: Vec<Watched>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Watched {
    data_id: String,
    access_type: Option<String>,
    condition: Option<String>,
    hit_condition: Option<String>,
}

/// Something that the client may set a data breakpoint on.
pub(super) struct Watchable {
    name: String,
    region: Region,
}

impl Session<'_> {
    pub(super) fn set_breakpoints(&mut self, arguments: SetBreakpoints) -> Result<Value, String> {
        let (path, [lines, columns]) =
            (self.read_path(&arguments.source.path), self.connection.client.offsets());
        let request = |given: SourceBreakpoint| BreakpointRequest {
            line: given.line.saturating_add(lines),
            column: given.column.map(|column| column.saturating_add(columns)),
            condition: given.condition,
            hit_condition: given.hit_condition,
            log_message: given.log_message,
        };
        let requests: Vec<_> = arguments.breakpoints.into_iter().map(request).collect();
        let placed = self.debugger.set_breakpoints(&path, &requests);
        let describe = |(Placed { id, place }, request): (Placed, &BreakpointRequest)| match place {
            Ok(place) => {
                let mut object = self.describe_place(place);
                (object["id"], object["verified"]) = (id.into(), true.into());
                // An editor draws a second mark for one that has a column.
                object
                    .as_object_mut()
                    .filter(|_| request.column.is_none())
                    .map(|fields| fields.remove("column"));
                object
            }
            Err(message) => json!({ "id": id, "verified": false, "reason": "failed", "message": message }),
        };
        Ok(json!({ "breakpoints": placed.into_iter().zip(&requests).map(describe).collect::<Value>() }))
    }

    pub(super) fn set_exception_breakpoints(&mut self, Filters { filters }: Filters) -> Value {
        let has = |name| filters.iter().any(|filter| filter == name);
        (self.debugger.stops_at_faults, self.debugger.stops_at_non_finite) = (has("fault"), has("nan"));
        let verified =
            filters.iter().map(|filter| json!({ "verified": filter == "fault" || filter == "nan" }));
        json!({ "breakpoints": verified.collect::<Value>() })
    }

    pub(super) fn data_breakpoint_info(&mut self, naming: Naming) -> Value {
        let found = self.find(&naming).and_then(|(_, name, datum)| {
            let region = datum
                .region(self.debugger.machine())
                .ok_or(format!("`{name}` is not in memory that the shader can write"))?;
            Ok(Watchable { name, region })
        });
        match found {
            Ok(watchable) => {
                let description = watchable.name.clone();
                self.watchable.push(watchable);
                json!({ "dataId": self.watchable.len().to_string(), "description": description, "accessTypes": ["write", "read", "readWrite"] })
            }
            Err(message) => json!({ "dataId": null, "description": message }),
        }
    }

    pub(super) fn set_data_breakpoints(&mut self, arguments: SetDataBreakpoints) -> Value {
        let resolve = |watched: &Watched| {
            let index = watched.data_id.parse::<usize>().ok().and_then(|id| id.checked_sub(1));
            let Watchable { name, region } =
                index.and_then(|index| self.watchable.get(index)).ok_or("this is from another run")?;
            if [&watched.condition, &watched.hit_condition].into_iter().flatten().any(|text| !text.is_empty())
            {
                return Err("a data breakpoint cannot have a condition or a hit count");
            }
            let accesses = match watched.access_type.as_deref() {
                Some("read") => Accesses::Reads,
                Some("readWrite") => Accesses::All,
                _ => Accesses::Writes,
            };
            Ok(DataBreakpoint { name: name.clone(), region: *region, accesses })
        };
        let resolved: Vec<_> = arguments.breakpoints.iter().map(resolve).collect();
        let describe = |outcome: &Result<_, &str>| match outcome {
            Ok(_) => json!({ "verified": true }),
            Err(message) => json!({ "verified": false, "message": message }),
        };
        let answer = json!({ "breakpoints": resolved.iter().map(describe).collect::<Value>() });
        self.debugger.set_data_breakpoints(resolved.into_iter().flatten().collect());
        answer
    }
}
