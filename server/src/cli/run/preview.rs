//! `lanescope preview`, which draws frames for an editor. `docs/pictures.md` has the messages.
//!
//! It is a process of its own, so no shader can hold up the language server. One thread reads requests and keeps
//! only the newest, which cancels the draw of any other. Compiled code, meshes and textures last until a request
//! changes what they are made from.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use lanescope_driver::{Contents, Database, Error, Position};
use lanescope_run::{
    Binding, Context, Engine, Failure, History, Image, Picture, Resources, Scene, View, Workers,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Arguments;
use super::subject::Silence;
use crate::cli::as_plain_text;

/// A coarse picture has one pixel for this many along each side.
const COARSENESS: u32 = 4;
/// A shader that takes longer than this for a frame gets a coarse one first.
const PATIENCE: Duration = Duration::from_millis(150);
const NAN_MARK: [u8; 4] = [255, 0, 255, 255];
const INFINITY_MARK: [u8; 4] = [0, 255, 255, 255];

#[derive(Deserialize)]
#[serde(untagged)]
enum Message {
    Draw(Request),
    Read { pixel: [u32; 2] },
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    /// The words that would follow `lanescope run`.
    args: Vec<String>,
    /// The editor's texts, if they or any files have changed.
    texts: Option<BTreeMap<PathBuf, String>>,
    /// The mouse's button is down.
    #[serde(default)]
    pressed: bool,
}

#[derive(Default)]
struct Shared {
    newest: Mutex<Option<Request>>,
    has_request: Condvar,
    is_outdated: AtomicBool,
    /// With its floats, and how many of the picture's pixels each stands for along a side.
    last_frame: Mutex<Option<(Image, u32)>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no thread has panicked")
}

/// A line of JSON, and then as many bytes as it announces.
fn send(message: &Value, bytes: &[u8]) {
    let mut output = std::io::stdout().lock();
    if writeln!(output, "{message}")
        .and_then(|()| output.write_all(bytes))
        .and_then(|()| output.flush())
        .is_err()
    {
        lanescope_program::prepare_to_exit();
        std::process::exit(0);
    }
}

impl Shared {
    fn read_messages(&self) {
        for line in std::io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Message::Draw(mut request)) => {
                    let mut newest = lock(&self.newest);
                    request.texts = request.texts.or(newest.take().and_then(|skipped| skipped.texts));
                    *newest = Some(request);
                    self.is_outdated.store(true, Ordering::Relaxed);
                    self.has_request.notify_one();
                }
                Ok(Message::Read { pixel }) => {
                    send(&json!({ "pixel": pixel, "values": self.values_at(pixel) }), &[])
                }
                Err(error) => {
                    send(&json!({ "error": format!("the request is not understood: {error}") }), &[])
                }
            }
        }
        lanescope_program::prepare_to_exit();
        std::process::exit(0);
    }

    /// As text, since JSON has no NaN.
    fn values_at(&self, pixel: [u32; 2]) -> Option<[String; 4]> {
        let frame = lock(&self.last_frame);
        let (image, scale) = frame.as_ref()?;
        let [x, y] = pixel.map(|along| (along / scale) as usize);
        let texel = image.bytes.chunks(image.format.size()).nth(y * image.extent[0] as usize + x)?;
        Some(image.format.unpack(texel).map(|channel| format!("{:?}", channel as f32)))
    }

    fn next_request(&self) -> Request {
        let waited = self.has_request.wait_while(lock(&self.newest), |newest| newest.is_none());
        let mut newest = waited.expect("no thread has panicked");
        self.is_outdated.store(false, Ordering::Relaxed);
        newest.take().expect("there is one")
    }
}

/// What outlasts an edit.
struct Previewer<'a> {
    shared: &'a Shared,
    workers: Workers,
    /// Textures and a mesh, each with a description of what it was made from.
    images: (String, BTreeMap<Binding, Image>),
    mesh: (Option<PathBuf>, Option<std::sync::Arc<lanescope_run::Mesh>>),
    history: History,
}

pub(in crate::cli) fn serve() -> ExitCode {
    let shared = &Shared::default();
    std::thread::scope(|scope| {
        scope.spawn(|| shared.read_messages());
        let workers = Workers::new(std::thread::available_parallelism().map_or(1, usize::from));
        let (images, mesh, history) = Default::default();
        let mut previewer = Previewer { shared, workers, images, mesh, history };
        let (mut db, mut open, mut request) =
            (Database::default(), Vec::<PathBuf>::new(), shared.next_request());
        loop {
            if let Some(texts) = request.texts.take() {
                db.apply(db.disk_scanner().scan());
                let texts: BTreeMap<_, _> =
                    texts.into_iter().map(|(path, text)| (db.canonical_path(&path), text)).collect();
                open.iter().filter(|path| !texts.contains_key(*path)).for_each(|path| _ = db.release(path));
                texts.iter().for_each(|(path, text)| db.set_contents(path, Contents::from_text(text)));
                open = texts.into_keys().collect();
            }
            let id = request.id;
            request = previewer.draw_until_changed(&db, request).unwrap_or_else(|failure| {
                send(&json!({ "id": id, "error": describe(&db, failure) }), &[]);
                shared.next_request()
            });
        }
    })
}

fn describe(db: &Database, failure: Failure) -> String {
    match failure.error {
        Error::Usage(message) => message,
        Error::Input(reports) => {
            let errors = reports.iter().filter(|report| report.is_error()).take(3);
            errors.map(|error| as_plain_text(error, &|at| Position::physical(db, at))).collect()
        }
    }
}

impl Previewer<'_> {
    /// Compiles the shaders of a request, and draws with them. Gives the first request that needs others.
    fn draw_until_changed(&mut self, db: &Database, mut request: Request) -> Result<Request, Failure> {
        let parse = |request: &Request| Arguments::parse(db, request.args.iter().map(Into::into).collect());
        let mut arguments = parse(&request)?;
        let (stages, style) = (arguments.stages(db)?, (arguments.picture.samples, arguments.view()));
        if !Picture::takes(db, stages[0].0, &stages[0].1) {
            return Err(String::from("only the stages of a graphics pipeline have a picture").into());
        }
        let (picture, _) = Picture::new(db, &stages, Engine::Cpu, style.clone())?;
        let mut last_time = Duration::MAX;
        loop {
            // An edit may have removed a uniform whose slider was moved.
            arguments.forget_unknown_names(&picture);
            match self.draw(&picture, (&request, &arguments), &mut last_time) {
                Err(failure) if !self.shared.is_outdated.load(Ordering::Relaxed) => {
                    send(&json!({ "id": request.id, "error": describe(db, failure) }), &[]);
                }
                _ => {}
            }
            request = self.shared.next_request();
            let is_alike = |next: &Arguments| {
                (next.picture.samples, next.view()) == style && next.stages(db).is_ok_and(|own| own == stages)
            };
            match parse(&request) {
                Ok(next) if request.texts.is_none() && is_alike(&next) => arguments = next,
                _ => return Ok(request),
            }
        }
    }

    fn draw(
        &mut self,
        picture: &Picture<'_>,
        (request, arguments): (&Request, &Arguments),
        last_time: &mut Duration,
    ) -> Result<(), Failure> {
        if self.mesh.0 != arguments.picture.mesh {
            self.mesh = (arguments.picture.mesh.clone(), arguments.picture.load_mesh()?);
        }
        let mut scene =
            Scene { is_float: true, mesh: self.mesh.1.clone(), ..arguments.picture.scene(arguments.groups) };
        scene.click = scene.click.filter(|_| request.pressed);
        if scene.frame == 0 {
            self.history = History::default();
        }
        let stamp = |path: PathBuf| (path.metadata().and_then(|file| file.modified()).ok(), path);
        let files: Vec<_> = arguments.inputs().chain(picture.channel_files()).map(stamp).collect();
        let made_from = format!("{:?}", (arguments.image_sources(), files, picture.textures()));
        if self.images.0 != made_from {
            self.images = (made_from, arguments.given(picture.program())?.images);
        }
        let is_slow = *last_time > PATIENCE && !picture.has_history();
        for scale in [COARSENESS, 1].into_iter().skip(usize::from(!is_slow)) {
            let shrunk = |at: Option<[f32; 2]>| at.map(|at| at.map(|along| along / scale as f32));
            let (size, mouse, click) =
                (scene.size.map(|side| side.div_ceil(scale)), shrunk(scene.mouse), shrunk(scene.click));
            let mut resources = Resources {
                images: std::mem::take(&mut self.images.1),
                ..arguments.given_but_images(picture.program())?
            };
            let started = Instant::now();
            let outcome = self.frame(
                picture,
                &Scene { size, mouse, click, ..scene.clone() },
                arguments,
                &mut resources,
            );
            let controls = picture.controls(&mut resources).into_iter().map(|it| {
                json!({ "path": it.path, "isFloat": it.is_float, "isColour": it.is_colour, "values": it.values })
            });
            self.images.1 = resources.images;
            let image = outcome?;
            *last_time = started.elapsed() * scale * scale;
            let (shown, marked) = with_marks(&arguments.view(), &image);
            let header = json!({
                "id": request.id, "width": size[0], "height": size[1], "bytes": shown.len(), "isCoarse": scale > 1,
                "milliseconds": started.elapsed().as_secs_f64() * 1e3, "nans": marked[0], "infinities": marked[1],
                "controls": controls.collect::<Vec<_>>(),
                "textures": picture.textures().into_iter().map(|texture| texture.0).collect::<Vec<_>>(),
                "hasCamera": picture.has_camera(&scene), "hasVertices": picture.has_vertex_shader(),
                "isAnimated": picture.is_animated(),
            });
            *lock(&self.shared.last_frame) = Some((image, scale));
            send(&header, &shown);
        }
        Ok(())
    }

    fn frame(
        &mut self,
        picture: &Picture<'_>,
        scene: &Scene,
        arguments: &Arguments,
        resources: &mut Resources,
    ) -> Result<Image, Failure> {
        picture.complete(scene, &arguments.assignments, resources)?;
        picture.convert_textures(resources);
        let (shared, workers, max_steps) = (self.shared, &self.workers, arguments.max_steps);
        let is_cancelled = &|| shared.is_outdated.load(Ordering::Relaxed);
        let context = &mut Context { resources, workers, max_steps, host: &mut Silence, is_cancelled };
        Ok(picture
            .draw(scene, &mut self.history, context)?
            .ok_or(String::from("the shader writes no colour"))?)
    }
}

/// The pixels with 8 bits for each channel, and how many are marked for a NaN and for an infinity.
fn with_marks(view: &View, image: &Image) -> (Vec<u8>, [usize; 2]) {
    let (mut shown, mut marked) = (view.shown(image).bytes, [0; 2]);
    let floats = image.bytes.as_chunks::<16>().0.iter().take_while(|_| !image.format.is_integer());
    for (texel, pixel) in floats.zip(shown.as_chunks_mut().0) {
        let mut channels = texel.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        if channels.clone().any(f32::is_nan) {
            (*pixel, marked[0]) = (NAN_MARK, marked[0] + 1);
        } else if channels.any(f32::is_infinite) {
            (*pixel, marked[1]) = (INFINITY_MARK, marked[1] + 1);
        }
    }
    (shown, marked)
}
