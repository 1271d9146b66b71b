//! What the database does and leaves undone: these read the log of executed queries, and change files on disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use salsa::Database as _;

use crate::view::{self, Kind, Request};
use crate::{Contents, Database, Options, Shader, shader_at};

const PATH: &str = "/nonexistent/a.comp";
const SOURCE: &str = "#version 450
layout(binding = 0) buffer Data { float value; };
float low(float x) { return x * 2.0; }
float middle(float x) { return low(x) + 3.0; }
float high(float x) { return middle(x) * low(x) - 4.0; }
void main() { value = high(value); }
";

/// One open shader, and the queries that have been executed for it.
struct Session {
    db: Database,
    text: String,
    log: Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>,
}

impl Session {
    fn new() -> Session {
        let log = Arc::<Mutex<Vec<_>>>::default();
        let sink = log.clone();
        let db = Database::observed(move |key| sink.lock().unwrap().push(key));
        let mut session = Session { db, text: SOURCE.into(), log };
        session.edit("", "");
        session
    }

    fn edit(&mut self, old: &str, new: &str) {
        assert!(self.text.contains(old));
        self.text = self.text.replacen(old, new, 1);
        self.db.set_contents(Path::new(PATH), Contents::from_text(&self.text));
    }

    /// Makes a view of a function, and gives how many functions that optimised. A hover shows the `info` view.
    fn optimised_for(&self, kind: Kind, function: &str) -> usize {
        let (function, options) = (Some(function.into()), Options::default());
        let request = Request { kind, function, after: None, diff: false, options };
        view::view(&self.db, shader(&self.db, Path::new(PATH)), &request).unwrap();
        let executed = std::mem::take(&mut *self.log.lock().unwrap());
        let names = executed.iter().map(|key| self.db.ingredient_debug_name(key.ingredient_index()));
        names.filter(|name| name == "cached_function").count()
    }
}

fn shader(db: &Database, path: &Path) -> Shader {
    shader_at(db, path, &Default::default())
}

#[test]
fn a_hover_optimises_only_the_functions_that_have_changed() {
    let mut session = Session::new();
    assert_eq!(session.optimised_for(Kind::Info, "high"), 3);
    assert_eq!(session.optimised_for(Kind::Info, "high"), 0);
    assert_eq!(session.optimised_for(Kind::Info, "middle"), 0);
    assert_eq!(session.optimised_for(Kind::Ir, "low"), 0);
    for (old, new, optimised) in [
        ("4.0", "5.0", 1),
        ("2.0", "7.0", 1),
        ("float low", "// Doubles.\n\nfloat low", 0),
        ("float middle", "int added() { return 1; }\nfloat middle", 0),
        ("high(value)", "high(value + 1.0)", 0),
    ] {
        session.edit(old, new);
        assert_eq!(session.optimised_for(Kind::Info, "high"), optimised, "after `{new}`");
    }
}

/// A folder of files, and the path of the first.
fn on_disk(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write(&folder.path().join(name), text));
    let first = folder.path().join(files[0].0);
    (folder, first)
}

fn write(path: &Path, text: &str) {
    crate::write_atomically(path, text.as_bytes()).unwrap();
}

fn messages(db: &Database, shader: Shader) -> Vec<String> {
    shader.diagnostics(db).into_iter().map(|report| report.message).collect()
}

fn scan(db: &mut Database) -> bool {
    db.apply(db.disk_scanner().scan())
}

#[test]
fn queries_need_no_disk_once_a_shader_is_loaded() {
    let (folder, path) = on_disk(&[
        ("src/a.comp", "#version 450\n#inc\\\nlude /* why */ <../lib/one.h>\nvoid main() { one(); two(); }"),
        ("lib/one.h", "#if 1\n#include \"../lib/two.h\"\n#endif\nvoid one() {}"),
        ("lib/two.h", "void two() {}"),
    ]);
    let db = Database::default();
    let shader = shader(&db, &path);
    folder.close().unwrap();
    assert_eq!(messages(&db, shader), [""; 0]);
    assert!(crate::compile(&db, shader, &Options::default(), "a").is_ok());
}

#[test]
fn a_query_does_not_read_a_file_that_was_not_loaded() {
    let (_folder, path) = on_disk(&[("a.comp", "#version 450\nvoid main() {}"), ("late.h", "")]);
    let mut db = Database::default();
    let before = shader(&db, &path);
    db.set_contents(&path, Contents::from_text("#version 450\n#include \"late.h\"\nvoid main() {}"));
    assert!(messages(&db, before)[0].contains("did not load"));
    db.set_contents(&path, Contents::from_text("#version 450\n#include \"late.h\"\nvoid main() { }"));
    assert_eq!(messages(&db, shader(&db, &path)), [""; 0]);
}

#[test]
fn a_scan_finds_files_that_come_change_and_go() {
    let (folder, path) = on_disk(&[("a.comp", "#version 450\n#include \"lib/k.h\"\nvoid main() { one(); }")]);
    let (mut db, header) = (Database::default(), folder.path().join("lib/k.h"));
    let first_message =
        |db: &Database| messages(db, shader(db, &path)).into_iter().next().unwrap_or_default();
    assert!(first_message(&db).contains("cannot find"));
    assert!(!scan(&mut db));
    write(&header, "void one() {}");
    assert!(scan(&mut db) && first_message(&db).is_empty());
    // The same length and inode, and perhaps the same time.
    std::fs::write(&header, "void two() {}").unwrap();
    assert!(scan(&mut db) && first_message(&db).contains("`one`"));
    std::fs::remove_file(&header).unwrap();
    assert!(scan(&mut db) && first_message(&db).contains("cannot find"));
}

#[test]
#[cfg(unix)]
fn a_file_has_one_id_however_its_folder_is_spelled_and_a_changed_link_is_followed() {
    let (folder, path) = on_disk(&[
        ("a.comp", "#version 450\n#include \"link/k.h\"\nvoid main() { one(); }"),
        ("one/k.h", "void one() {}"),
        ("two/k.h", "void two() {}"),
    ]);
    let (mut db, at) = (Database::default(), |name: &str| folder.path().join(name));
    std::os::unix::fs::symlink("one", at("link")).unwrap();
    for spelling in ["link/k.h", "two/../one/./k.h"] {
        assert_eq!(db.file(&at(spelling)), db.file(&at("one/k.h")));
    }
    assert!(messages(&db, shader(&db, &path)).is_empty());
    std::fs::remove_file(at("link")).unwrap();
    std::os::unix::fs::symlink("two", at("link")).unwrap();
    assert!(scan(&mut db));
    assert!(messages(&db, shader(&db, &path))[0].contains("`one`"));
}
