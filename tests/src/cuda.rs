//! Runs PTX on an NVIDIA GPU, through the CUDA driver API.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;

use crate::ptx;

type Handle = *mut c_void;

fn driver() -> &'static Library {
    static DRIVER: OnceLock<Library> = OnceLock::new();
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: loading the driver runs only its own initialisation.
    DRIVER.get_or_init(|| unsafe { Library::new(name) }.expect("this needs an NVIDIA GPU and its driver"))
}

/// Calls a function of the driver with arguments of the types that `cuda.h` declares, and returns any error.
macro_rules! call {
    ($name:ident($($argument:expr => $ty:ty),*)) => {{
        // SAFETY: the signature is the header's, and each pointer outlives the call.
        let status = unsafe {
            let function = driver().get::<unsafe extern "system" fn($($ty),*) -> c_int>(stringify!($name).as_bytes());
            function.unwrap()($($argument),*)
        };
        if status != 0 {
            return Err(format!("{} gave the error {status}", stringify!($name)));
        }
    }};
}

/// Takes the same as [`ptx::simulate`], for a kernel that is called `main`.
pub fn launch(text: &str, blocks: u32, buffers: &mut [Vec<u8>], push: &[u8]) -> Result<(), String> {
    let (mut device, [mut context, mut module, mut kernel]) = (0, [null_mut(); 3]);
    let image = CString::new(text).unwrap();
    call!(cuInit(0 => c_uint));
    call!(cuDeviceGet(&mut device => *mut c_int, 0 => c_int));
    call!(cuDevicePrimaryCtxRetain(&mut context => *mut Handle, device => c_int));
    call!(cuCtxSetCurrent(context => Handle));
    call!(cuModuleLoadData(&mut module => *mut Handle, image.as_ptr() => *const c_char));
    call!(cuModuleGetFunction(&mut kernel => *mut Handle, module => Handle, c"main".as_ptr() => *const c_char));
    let mut addresses = vec![0; buffers.len()];
    for (address, bytes) in addresses.iter_mut().zip(&*buffers) {
        call!(cuMemAlloc_v2(address => *mut u64, bytes.len() => usize));
        call!(cuMemcpyHtoD_v2(*address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize));
    }
    let argument = |name: &String| ptx::argument(name, buffers, push, |binding| addresses[binding]);
    let arguments: Vec<_> = ptx::parameters(text).iter().map(argument).collect();
    let (pointers, [x, y, z]): (Vec<_>, _) =
        (arguments.iter().map(Vec::as_ptr).collect(), ptx::block_size(text));
    call!(cuLaunchKernel(
        kernel => Handle, blocks => c_uint, 1 => c_uint, 1 => c_uint, x => c_uint, y => c_uint, z => c_uint,
        0 => c_uint, null_mut() => Handle, pointers.as_ptr() => *const *const u8, null_mut() => *mut Handle
    ));
    call!(cuCtxSynchronize());
    for (&address, bytes) in addresses.iter().zip(buffers) {
        call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr() => *mut u8, address => u64, bytes.len() => usize));
        call!(cuMemFree_v2(address => u64));
    }
    call!(cuModuleUnload(module => Handle));
    Ok(())
}
