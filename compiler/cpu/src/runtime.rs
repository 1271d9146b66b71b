//! Compiling into this process's memory, and spreading a dispatch over threads.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use cranelift_jit::{JITBuilder, JITModule};
use lanescope_ir::{EntryPoint, Module, Scalar, Stage};
use lanescope_resources::printf::{self, Argument};
use lanescope_resources::{Binding, Dispatch, Image, Resources, Stop, progress};
use lanescope_source::{Code, Diagnostic, Span};
use smallvec::SmallVec;

use crate::Options;
use crate::bind::Bindings;
use crate::interface::{Interface, MAX_BUFFER_BYTES, Print, Printed, Source, status, texel_format};
use crate::machine::{Architecture, MAX_FRAME_BYTES, compile, define, failure};
use crate::simd::LIBM;
#[cfg(all(windows, target_arch = "x86_64"))]
use crate::unwind::loaded as unwind_tables;

/// Each thread takes about this many shares of a dispatch, so that they end together.
const SHARES_PER_THREAD: u64 = 16;

type DispatchFunction = unsafe extern "C" fn(*const u64, *const [u32; 3], u64, u64) -> u32;

/// An entry point as machine code.
pub struct Executable {
    /// It is dropped before the code.
    #[cfg(all(windows, target_arch = "x86_64"))]
    _unwind_tables: unwind_tables::Registration,
    _memory: CodeMemory,
    function: DispatchFunction,
    interface: Interface,
    span: Span,
}

struct CodeMemory(Option<JITModule>);

/// The threads that help the calling one.
pub struct Workers(Option<rayon::ThreadPool>);

impl Workers {
    /// For that many threads in all.
    pub fn new(threads: usize) -> Workers {
        let builder =
            || rayon::ThreadPoolBuilder::new().num_threads(threads - 1).stack_size(2 * MAX_FRAME_BYTES);
        Workers((threads > 1).then(|| builder().build().ok()).flatten())
    }

    fn threads(&self) -> usize {
        1 + self.0.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    /// Calls `work` once on each thread, and waits for them all.
    pub fn on_each(&self, work: impl Fn() + Sync) {
        self.run(self.threads() - 1, work);
    }

    fn run(&self, helpers: usize, work: impl Fn() + Sync) {
        let Some(pool) = &self.0 else { return work() };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
}

/// What `printf` was given.
struct Log<'a> {
    prints: &'a [Print],
    /// The index and the words of each call, end to end, and where each call starts.
    calls: Mutex<(Vec<u64>, Vec<usize>)>,
}

extern "C" fn log(context: *const c_void, index: u32, words: *const u64) {
    // SAFETY: the code passes on the log that it was given, and as many words as that call has.
    let log = unsafe { &*context.cast::<Log<'_>>() };
    let size = |operand: &Printed| if let Printed::Value(_, count) = operand { *count } else { 0 };
    let count = 3 + log.prints[index as usize].operands.iter().map(size).sum::<usize>();
    let words = unsafe { std::slice::from_raw_parts(words, count) };
    let (all, starts) = &mut *log.calls.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    starts.push(all.len());
    all.push(index.into());
    all.extend_from_slice(words);
}

impl Log<'_> {
    /// The words of the printer's slot.
    fn as_printer(&self) -> [u64; 2] {
        [log as *const () as u64, std::ptr::from_ref(self) as u64]
    }

    /// In the interpreter's order.
    fn replay(self, is_kernel: bool, print: &mut dyn FnMut(&str)) {
        let (all, mut starts) = self.calls.into_inner().unwrap_or_default();
        starts.sort_by_key(|&start| &all[start + 1..start + 4]);
        for start in starts {
            let (call, mut words) = (&self.prints[all[start] as usize], all[start + 4..].iter().copied());
            let arguments = call.operands.iter().map(|operand| match *operand {
                Printed::Text(ref text) => {
                    Argument { scalar: Scalar::I64, components: vec![0], text: Some(text.to_string()) }
                }
                Printed::Value(scalar, count) => {
                    Argument { scalar, components: words.by_ref().take(count).collect(), text: None }
                }
            });
            let text = printf::expand(&call.format, arguments, if is_kernel { "," } else { ", " });
            print(&if is_kernel || text.ends_with('\n') { text } else { text + "\n" });
        }
    }
}

impl Executable {
    pub fn new(module: &Module, entry: &EntryPoint, options: &Options) -> Result<Executable, Diagnostic> {
        let span = module.functions[&entry.function].span;
        let isa = Architecture::Host.isa(false).map_err(|error| failure(span, error))?;
        let (code, interface) = compile(&*isa, (module, entry), options, true)?;
        #[cfg(all(windows, target_arch = "x86_64"))]
        let code = unwind_tables::appended_to(code);
        let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        builder.symbols(LIBM.iter().map(|&(_, name, routine)| (name, routine as *const u8)));
        let mut module = JITModule::new(builder);
        let id =
            define(&mut module, "dispatch", &code).map_err(|error| failure(span, format!("{error:?}")))?;
        module.finalize_definitions().map_err(|error| failure(span, error))?;
        let start = module.get_finalized_function(id);
        Ok(Executable {
            // SAFETY: the memory is freed after it.
            #[cfg(all(windows, target_arch = "x86_64"))]
            _unwind_tables: unsafe { unwind_tables::Registration::new(start, &code) },
            _memory: CodeMemory(Some(module)),
            // SAFETY: that is the signature it was compiled with.
            function: unsafe { std::mem::transmute::<*const u8, DispatchFunction>(start) },
            interface,
            span,
        })
    }

    /// Runs a dispatch, at the subgroup size and for the API that the code was compiled for. A step is one
    /// turn of a loop in one gang.
    pub fn run(
        &self,
        dispatch: Dispatch,
        resources: &mut Resources,
        workers: &Workers,
        print: &mut dyn FnMut(&str),
    ) -> Result<(), Stop> {
        self.run_first(u64::MAX, dispatch, resources, workers, print)
    }

    /// As [`Self::run`], for only that many workgroups, counted along x, then y, then z.
    pub fn run_first(
        &self,
        workgroups: u64,
        dispatch: Dispatch,
        resources: &mut Resources,
        workers: &Workers,
        print: &mut dyn FnMut(&str),
    ) -> Result<(), Stop> {
        let printed = Log { prints: &self.interface.prints, calls: Mutex::default() };
        let bindings = Bindings::new(&self.interface, dispatch, resources, printed.as_printer())?;
        let total = self.interface.workgroups(dispatch.groups).min(workgroups);
        let share = total.div_ceil(workers.threads() as u64 * SHARES_PER_THREAD).max(1);
        let (next, outcome) = (AtomicU64::new(0), AtomicU32::new(status::DONE));
        let (function, words) = (self.function, bindings.words());
        workers.run((workers.threads() as u64).min(total).saturating_sub(1) as usize, || {
            while let first = next.fetch_add(share, Ordering::Relaxed)
                && first < total
                && outcome.load(Ordering::Relaxed) == status::DONE
            {
                let count = share.min(total - first);
                // SAFETY: the bindings follow the interface, and the code stays within what they describe.
                let status = unsafe { function(words.as_ptr(), &dispatch.groups, first, count) };
                outcome.fetch_max(status, Ordering::Relaxed);
                progress::finish_workgroups(count);
            }
        });
        bindings.finish();
        printed.replay(self.interface.stage == Stage::Kernel, print);
        self.interface.outcome(outcome.into_inner(), self.span, dispatch.max_steps)
    }

    /// Binds the application's resources for the many small dispatches of a pipeline's stage.
    pub fn bind<T>(
        &self,
        dispatch: Dispatch,
        resources: &mut Resources,
        work: impl FnOnce(&Bound<'_>) -> T,
    ) -> Result<T, Stop> {
        let bindings = Bindings::new(&self.interface, dispatch, resources, [0; 2])?;
        let (function, words) = (self.function, bindings.words());
        let result = work(&Bound {
            function,
            words,
            code: (&self.interface, self.span),
            max_steps: dispatch.max_steps,
        });
        bindings.finish();
        Ok(result)
    }

    /// Gives each sampled image the format that the code takes, which each dispatch would otherwise convert it to.
    pub fn convert_textures(&self, resources: &mut Resources) {
        for slot in &self.interface.slots {
            let (Source::Image(first), Some(declared)) = (slot.source, slot.ty.as_image()) else { continue };
            let (format, all) =
                (texel_format(declared), first..=Binding { element: Binding::ANY_ELEMENT, ..first });
            let images = resources.images.range_mut(all).map(|(_, image)| image);
            let fits = |image: &Image| {
                image.bytes.len() / image.format.size() * format.size() <= MAX_BUFFER_BYTES as usize
            };
            for image in images.filter(|it| {
                !declared.storage && it.format != format && it.check(declared).is_ok() && fits(it)
            }) {
                *image = image.converted(format);
            }
        }
    }
}

/// Code with its resources. Any number of threads may run it at once.
pub struct Bound<'a> {
    function: DispatchFunction,
    words: &'a [u64],
    code: (&'a Interface, Span),
    max_steps: u64,
}

impl Bound<'_> {
    pub fn prints(&self) -> bool {
        !self.code.0.prints.is_empty()
    }

    /// Runs a dispatch on this thread, with the [pipeline's own](Binding::of_pipeline) buffers.
    pub fn run(
        &self,
        groups: [u32; 3],
        read: &[(Binding, &[u8])],
        written: &mut [(Binding, &mut [u8])],
        print: &mut dyn FnMut(&str),
    ) -> Result<(), Stop> {
        let ((interface, span), mut words) = (self.code, SmallVec::<[u64; 64]>::from_slice(self.words));
        let printed = Log { prints: &interface.prints, calls: Mutex::default() };
        let read = read
            .iter()
            .map(|(binding, bytes)| (Source::Buffer(*binding), [bytes.as_ptr() as u64, bytes.len() as u64]));
        let written = written.iter_mut().map(|(binding, bytes)| {
            (Source::Buffer(*binding), [bytes.as_mut_ptr() as u64, bytes.len() as u64])
        });
        for (source, own) in read.chain(written).chain([(Source::Printer, printed.as_printer())]) {
            for slot in interface.slots.iter().filter(|slot| slot.source == source && !slot.is_array) {
                words[slot.offset as usize / 8..][..2].copy_from_slice(&own);
            }
        }
        // SAFETY: the words follow the interface, and a lowered stage writes only the buffers that are lent for that.
        let status = unsafe { (self.function)(words.as_ptr(), &groups, 0, interface.workgroups(groups)) };
        printed.replay(false, print);
        interface.outcome(status, span, self.max_steps)
    }
}

impl Interface {
    /// What a dispatch function's status means. `span` is the entry point's.
    fn outcome(&self, status: u32, span: Span, max_steps: u64) -> Result<(), Stop> {
        match status {
            status::DONE => Ok(()),
            status::OUT_OF_MEMORY => {
                Err(Diagnostic::error(Code::RunFailed, span, "there is no memory for a workgroup").into())
            }
            other => {
                let at = self.loops[(other - status::OUT_OF_STEPS) as usize];
                let message = format!("the shader was still running in this loop after {max_steps} steps");
                Err(Stop::OutOfSteps(Diagnostic::error(
                    Code::StepLimit,
                    if at.is_none() { span } else { at },
                    message,
                )))
            }
        }
    }

    fn workgroups(&self, groups: [u32; 3]) -> u64 {
        let ([x, y, z], width) = (groups.map(u64::from), u64::from(self.workgroup_size[0]));
        match self.stage {
            Stage::Vertex => x.div_ceil(width),
            Stage::Fragment => x.div_ceil(width / 2) * y.div_ceil(2),
            _ => (x * y).saturating_mul(z).min(1 << 62),
        }
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: only `run` calls the code, and it has returned.
            unsafe { module.free_memory() }
        }
    }
}
