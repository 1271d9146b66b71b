//! What the pipeline asks of whatever runs its shaders.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use lanescope_resources::{Binding, Resources, Stop};

use crate::record::Slot;

/// The buffers that a lowered stage has besides the application's, in the order of their bindings.
pub struct Buffers<'a> {
    /// A slot for each invocation or workgroup, which says what it is for.
    pub invocations: &'a [Slot],
    /// The records of the stage before.
    pub vertices: &'a [Slot],
    /// A record for each patch or triangle, or a task's payload.
    pub primitives: &'a [Slot],
    pub constants: &'a [Slot],
    pub outputs: &'a mut [Slot],
    /// What is written for each primitive, patch or task.
    pub primitive_outputs: &'a mut [Slot],
}

#[derive(Clone, Copy)]
pub(crate) enum Buffer {
    Invocations,
    Vertices,
    Primitives,
    Constants,
    Outputs,
    PrimitiveOutputs,
}

impl Buffer {
    pub(crate) fn binding(self) -> Binding {
        Binding::of_pipeline(self as u32)
    }
}

impl<'a> Buffers<'a> {
    pub(crate) fn writing(outputs: &'a mut [Slot], primitive_outputs: &'a mut [Slot]) -> Buffers<'a> {
        Buffers {
            invocations: &[],
            vertices: &[],
            primitives: &[],
            constants: &[],
            outputs,
            primitive_outputs,
        }
    }

    pub fn read(&self) -> [(Binding, &'a [u8]); 4] {
        let all = [
            (Buffer::Invocations, self.invocations),
            (Buffer::Vertices, self.vertices),
            (Buffer::Primitives, self.primitives),
            (Buffer::Constants, self.constants),
        ];
        all.map(|(buffer, slots)| (buffer.binding(), bytemuck::cast_slice(slots)))
    }

    pub fn written(&mut self) -> [(Binding, &mut [u8]); 2] {
        [(Buffer::Outputs, &mut *self.outputs), (Buffer::PrimitiveOutputs, &mut *self.primitive_outputs)]
            .map(|(buffer, slots)| (buffer.binding(), bytemuck::cast_slice_mut(slots)))
    }

    /// Puts a copy of each among the application's.
    pub fn copy_to(&mut self, resources: &mut Resources) {
        resources.buffers.extend(self.read().map(|(binding, bytes)| (binding, bytes.to_vec())));
        resources.buffers.extend(self.written().map(|(binding, bytes)| (binding, bytes.to_vec())));
    }
}

/// A dispatch of a lowered stage with a copy of its buffers, to be run again.
#[derive(Clone, Debug)]
pub struct Batch {
    pub groups: [u32; 3],
    /// Only the pipeline's own buffers.
    pub resources: Resources,
}

impl Batch {
    pub(crate) fn new(groups: [u32; 3], mut buffers: Buffers<'_>) -> Batch {
        let mut resources = Resources::default();
        buffers.copy_to(&mut resources);
        Batch { groups, resources }
    }
}

/// One stage with the application's resources bound.
pub trait Invoke: Sync {
    /// Runs a dispatch on the calling thread.
    fn invoke(&self, groups: [u32; 3], buffers: Buffers<'_>) -> Result<(), Stop>;

    /// How many invocations are worth a dispatch.
    fn batch_size(&self) -> usize;

    /// Calls `work` once on each thread that may invoke the stage, and waits for them.
    fn on_each_thread(&self, work: &(dyn Fn() + Sync));
}

pub trait Engine {
    /// Binds the stage with that number, for as long as `work` takes.
    fn bind(
        &mut self,
        stage: usize,
        work: &mut dyn FnMut(&dyn Invoke) -> Result<(), Stop>,
    ) -> Result<(), Stop>;
}

/// Why a draw did not finish, and in the stage of which number.
#[derive(Debug)]
pub struct Halt(pub usize, pub Stop);

/// Gives each item to one of the threads. A failure ends the work, and that of the earliest item is kept.
pub(crate) fn in_parallel<T: Send>(
    stage: &dyn Invoke,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<(), Stop> + Sync,
) -> Result<(), Stop> {
    let is_small = items.size_hint().1.is_some_and(|count| count <= 1);
    let (items, failures, has_failed) =
        (Mutex::new(items.enumerate()), Mutex::new(Vec::new()), AtomicBool::new(false));
    let next = || items.lock().ok()?.next().filter(|_| !has_failed.load(Ordering::Relaxed));
    let take_turns = || {
        while let Some((number, item)) = next() {
            if let Err(stop) = work(item) {
                has_failed.store(true, Ordering::Relaxed);
                failures.lock().expect("no thread has panicked").push((number, stop));
            }
        }
    };
    if is_small {
        take_turns()
    } else {
        stage.on_each_thread(&take_turns)
    }
    let first = failures.into_inner().unwrap_or_default().into_iter().min_by_key(|failure| failure.0);
    first.map_or(Ok(()), |(_, stop)| Err(stop))
}
