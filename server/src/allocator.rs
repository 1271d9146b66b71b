//! The global allocator: mimalloc, since a compile is mostly small allocations.
//!
//! A run copies and converts users' buffers and images in many places. Wherever memory runs out, the process ends
//! with a message and a status, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;
use std::io::Write;

use libmimalloc_sys::*;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Huge pages speed a large compile up, but clearing them is a tenth of the time that a small one takes.
#[cfg(target_os = "linux")]
pub(crate) fn start_with_small_pages() {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let first = Box::new(0u8);
    let start = (&raw const *first).map_addr(|address| address - address % HUGE_PAGE_BYTES);
    // SAFETY: this advice changes no contents, whatever is mapped there.
    _ = unsafe { rustix::mm::madvise(start as _, 3 * HUGE_PAGE_BYTES, rustix::mm::Advice::LinuxNoHugepage) };
}

#[cold]
fn out_of_memory(bytes: usize) -> ! {
    _ = writeln!(std::io::stderr(), "error: there is not enough memory for {bytes} more bytes");
    std::process::exit(2)
}

#[inline]
fn or_exit(memory: *mut c_void, bytes: usize) -> *mut u8 {
    if memory.is_null() { out_of_memory(bytes) } else { memory.cast() }
}

/// Whether `malloc`'s own alignment is enough. The functions that take one are slower.
#[inline]
fn is_plain(bytes: usize, align: usize) -> bool {
    align <= bytes.min(16)
}

// SAFETY: each method passes its caller's promises on to mimalloc, and gives back what that gave.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (bytes, align) = (layout.size(), layout.align());
        or_exit(
            unsafe {
                if is_plain(bytes, align) { mi_malloc(bytes) } else { mi_malloc_aligned(bytes, align) }
            },
            bytes,
        )
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let (bytes, align) = (layout.size(), layout.align());
        or_exit(
            unsafe {
                if is_plain(bytes, align) { mi_zalloc(bytes) } else { mi_zalloc_aligned(bytes, align) }
            },
            bytes,
        )
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        let (old, align) = (memory.cast(), layout.align());
        or_exit(
            unsafe {
                if is_plain(bytes, align) {
                    mi_realloc(old, bytes)
                } else {
                    mi_realloc_aligned(old, bytes, align)
                }
            },
            bytes,
        )
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        unsafe { mi_free(memory.cast()) }
    }
}
