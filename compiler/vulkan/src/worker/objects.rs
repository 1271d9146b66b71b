//! The Vulkan objects of one request, which go when it ends.

use ash::prelude::VkResult;

use super::device::Device;

pub(super) struct Objects<'d> {
    pub device: &'d Device,
    destructors: Vec<Box<dyn FnOnce() + 'd>>,
}

type Destructor<T> = unsafe fn(&ash::Device, T, Option<&ash::vk::AllocationCallbacks<'_>>);

impl<'d> Objects<'d> {
    pub(super) fn new(device: &'d Device) -> Objects<'d> {
        Objects { device, destructors: Vec::new() }
    }

    /// Takes an object that has just been made.
    pub(super) unsafe fn own<T: Copy + 'd>(
        &mut self,
        made: VkResult<T>,
        destroy: Destructor<T>,
    ) -> VkResult<T> {
        let (object, device) = (made?, &self.device.handle);
        self.destructors.push(Box::new(move || destroy(device, object, None)));
        Ok(object)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy());
    }
}
