//! Finds the entry points of HLSL and Slang that has no `[shader]` attributes, since a command line usually names
//! those and an editor has none.

use lanescope_ir::Stage;

use crate::outline::{Head, Outline};

/// What the user or the file's name says of the entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub name: Option<String>,
    pub stage: Option<Stage>,
}

/// The stage as `[shader]` spells it.
pub(crate) fn attribute(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vertex",
        Stage::TessControl => "hull",
        Stage::TessEvaluation => "domain",
        Stage::Geometry => "geometry",
        Stage::Fragment => "pixel",
        Stage::Compute | Stage::Kernel => "compute",
        Stage::Task => "amplification",
        Stage::Mesh => "mesh",
        Stage::RayGeneration => "raygeneration",
        Stage::Intersection => "intersection",
        Stage::AnyHit => "anyhit",
        Stage::ClosestHit => "closesthit",
        Stage::Miss => "miss",
        Stage::Callable => "callable",
    }
}

fn has_attribute(outline: &Outline, head: &Head, name: &str) -> bool {
    let is_it = |token| outline.word(token).eq_ignore_ascii_case(name) && outline.word(token + 1) == "(";
    (head.first..head.name).any(is_it)
}

fn is_marked(outline: &Outline, head: &Head) -> bool {
    has_attribute(outline, head, "shader")
}

/// The stage that a function's `[shader]` attribute names.
pub(crate) fn marked_stage(outline: &Outline, head: &Head) -> Option<Stage> {
    let at = (head.first..head.name).find(|&token| outline.word(token) == "shader")?;
    match outline.word(at + 2).trim_matches('"') {
        "fragment" => Some(Stage::Fragment),
        name => Stage::all().find(|&stage| attribute(stage) == name),
    }
}

/// The semantics of what a function returns or has as `out` parameters, in lower case.
fn output_semantics(files: &[&Outline], head: &Head) -> Vec<String> {
    let (root, mut found) = (files[0], Vec::new());
    let mut add = |outline: &Outline, tokens: std::ops::Range<usize>| {
        let named = tokens.filter(|&token| outline.word(token) == ":");
        found.extend(named.map(|token| outline.word(token + 1).to_ascii_lowercase()));
    };
    let (end, mut types) = (root.closer(head.parameters), vec![root.word(head.name.saturating_sub(1))]);
    add(root, end..head.body);
    for out in (head.parameters..end).filter(|&token| root.word(token) == "out") {
        types.push(root.word(out + 1));
        add(root, out..(out..end).find(|&token| root.word(token) == ",").unwrap_or(end));
    }
    for (outline, name) in files.iter().flat_map(|outline| types.iter().map(move |name| (outline, name))) {
        outline.members_of(name).for_each(|members| add(outline, members));
    }
    found
}

/// The stage that a function's attributes and semantics show.
fn evident_stage(files: &[&Outline], head: &Head) -> Option<Stage> {
    let root = files[0];
    let has = |name| has_attribute(root, head, name);
    let writes = |prefix| output_semantics(files, head).iter().any(|semantic| semantic.starts_with(prefix));
    let dispatches = || root.words(head.body..root.closer(head.body)).any(|word| word == "DispatchMesh");
    Some(match () {
        () if has("numthreads") && has("outputtopology") => Stage::Mesh,
        () if has("numthreads") && dispatches() => Stage::Task,
        () if has("numthreads") => Stage::Compute,
        () if has("maxvertexcount") => Stage::Geometry,
        () if has("patchconstantfunc") => Stage::TessControl,
        () if has("domain") => Stage::TessEvaluation,
        () if writes("sv_target") || writes("sv_depth") => Stage::Fragment,
        () if writes("sv_position") => Stage::Vertex,
        () => return None,
    })
}

fn is_called(outline: &Outline, head: &Head) -> bool {
    let name = outline.word(head.name);
    let calls = |other: &Head| {
        (other.body..outline.closer(other.body))
            .any(|token| outline.word(token) == name && outline.word(token + 1) == "(")
    };
    outline.heads().iter().any(calls)
}

/// The index of the file that has the entry points. A root may only define some macros, and include the rest.
pub(crate) fn holder(files: &[&Outline], wanted: &Wanted) -> usize {
    let name = wanted.name.as_deref().unwrap_or("main");
    let has_it =
        |file: &&Outline| file.heads().iter().any(|head| head.is_global && file.word(head.name) == name);
    if has_entry_point(files[0]) { 0 } else { files.iter().position(has_it).unwrap_or(0) }
}

/// Whether a file has a function with a `[shader]` attribute, which no GLSL has.
pub fn has_marked_entry_point(outline: &Outline) -> bool {
    outline.heads().iter().any(|head| is_marked(outline, head))
}

/// The functions of the first file that are entry points and do not say so.
pub(crate) fn unmarked<'a>(files: &[&'a Outline], wanted: &Wanted) -> Vec<(&'a Head, Stage)> {
    let root = files[0];
    let candidates = || root.heads().iter().filter(|head| head.is_global && !is_marked(root, head));
    let is_defined = |name: &&str| root.heads().iter().any(|head| root.word(head.name) == *name);
    let name = wanted.name.as_deref().filter(is_defined).unwrap_or("main");
    let staged = |head| Some((head, wanted.stage.or_else(|| evident_stage(files, head))?));
    let named: Vec<_> = candidates().filter(|head| root.word(head.name) == name).filter_map(staged).collect();
    if has_marked_entry_point(root) || !named.is_empty() {
        return named;
    }
    let mut evident: Vec<_> =
        candidates().filter_map(|head| Some((head, evident_stage(files, head)?))).collect();
    evident.retain(|(head, _)| !is_called(root, head));
    if evident.iter().any(|&(_, stage)| Some(stage) == wanted.stage) {
        evident.retain(|&(_, stage)| Some(stage) == wanted.stage);
    }
    evident
}

/// Whether a file in any of the three languages looks like a shader, and not like a header or a module.
pub fn has_entry_point(outline: &Outline) -> bool {
    let has_wgsl_attribute = |head: &Head| {
        let is_stage = |word| {
            matches!(
                word,
                "vertex"
                    | "fragment"
                    | "compute"
                    | "task"
                    | "mesh"
                    | "ray_generation"
                    | "any_hit"
                    | "closest_hit"
                    | "miss"
            )
        };
        (head.first..head.name).any(|token| outline.word(token) == "@" && is_stage(outline.word(token + 1)))
    };
    // The struct that it returns may be in a header, so a semantic on a parameter is a sign too.
    let has_semantic = |head: &Head| {
        let is_system_value =
            |word: &str| word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("sv_"));
        outline.words(head.parameters..head.body).any(is_system_value)
    };
    let is_evident = |head: &Head| {
        is_marked(outline, head)
            || has_wgsl_attribute(head)
            || outline.word(head.name) == "main"
            || has_semantic(head)
    };
    outline.heads().iter().any(is_evident) || !unmarked(&[outline], &Wanted::default()).is_empty()
}

/// Whether a file that has one of GLSL's suffixes is HLSL. It has a `main`, and none that GLSL could have.
pub fn is_hlsl(outline: &Outline) -> bool {
    let is_of_hlsl = |head: &Head| {
        let has_semantic = outline.words(head.parameters..head.body).any(|word| word == ":");
        let has_attribute = outline.word(head.name.saturating_sub(2)) == "]";
        has_semantic || has_attribute || outline.closer(head.parameters) > head.parameters + 2
    };
    let mut mains = outline.heads().iter().filter(|head| outline.word(head.name) == "main").peekable();
    mains.peek().is_some() && mains.all(is_of_hlsl) && !outline.has_directive("version")
}

#[cfg(test)]
mod tests {
    use super::{Outline, Stage, Wanted, unmarked};

    fn found(text: &str, name: Option<&str>, stage: Option<Stage>) -> String {
        let header = Outline::of("struct Varyings { float4 p : SV_POSITION; };".into(), false);
        let root = Outline::of(text.into(), false);
        let all = unmarked(&[&root, &header], &Wanted { name: name.map(Into::into), stage });
        Vec::from_iter(all.iter().map(|(head, stage)| format!("{} {stage}", root.word(head.name)))).join(", ")
    }

    #[test]
    fn only_a_main_that_glsl_could_not_have_shows_hlsl() {
        let is_hlsl = |text: &str| super::is_hlsl(&Outline::of(text.into(), false));
        assert!(
            ["float4 main() : SV_Target {}", "[numthreads(1, 1, 1)] void main() {}", "Out main(In input) {}"]
                .map(is_hlsl)
                == [true; 3]
        );
        let both = "#if HLSL\nOut main(In input) {}\n#else\nvoid main() {}\n#endif";
        assert!(
            ["void main(void) {}", "float4 f() : SV_Target {}", "#version 450\nvoid main(int a) {}", both]
                .map(is_hlsl)
                == [false; 4]
        );
    }

    #[test]
    fn semantics_and_attributes_show_the_stages() {
        let text = "Varyings blank() { return (Varyings)0; }  Varyings VS(uint id : SV_VertexID) { return blank(); }
            void PS(Varyings v, out float4 c : SV_Target0) {}  [numthreads(1, 1, 1)] void CS() {}  void Shadow() {}";
        assert_eq!(found(text, None, None), "VS vert, PS frag, CS comp");
        assert_eq!(found(text, None, Some(Stage::Fragment)), "PS frag");
        assert_eq!(found(text, Some("Shadow"), Some(Stage::Fragment)), "Shadow frag");
        assert_eq!(found("void main() {}", None, Some(Stage::Miss)), "main rmiss");
        assert_eq!(found(&format!("{text} [shader(\"miss\")] void M() {{}}"), None, None), "");
    }
}
