//! The capabilities and extensions that a module declares, gathered from what it uses.
//!
//! The grammar says what most opcodes and enumerants need. This file has the rest.

use std::collections::BTreeSet;

use bitflags::bitflags;
use lanescope_ir::{BuiltIn, Dim, ImageType, Minifloat, Name, Scalar, Space, Stage, Type, is_lane_mask};
use rspirv::dr::Operand;
use rspirv::grammar::OperandKind;
use rspirv::spirv::{Capability, Op as Spv};
use rustc_hash::FxHashSet;

use super::code::Section;
use super::version::{self, Version};
use crate::grammar;
use crate::words::encode_string;

/// The extensions that a version has made part of the core.
const PROMOTED: &[(&str, Version)] = &[
    ("SPV_KHR_16bit_storage", 3),
    ("SPV_KHR_device_group", 3),
    ("SPV_KHR_multiview", 3),
    ("SPV_KHR_shader_draw_parameters", 3),
    ("SPV_KHR_storage_buffer_storage_class", 3),
    ("SPV_KHR_variable_pointers", 3),
    ("SPV_GOOGLE_hlsl_functionality1", 4),
    ("SPV_KHR_float_controls", 4),
    ("SPV_EXT_physical_storage_buffer", 5),
    ("SPV_EXT_descriptor_indexing", 5),
    ("SPV_KHR_8bit_storage", 5),
    ("SPV_KHR_physical_storage_buffer", 5),
    ("SPV_KHR_vulkan_memory_model", 5),
    ("SPV_EXT_demote_to_helper_invocation", 6),
    ("SPV_KHR_integer_dot_product", 6),
    ("SPV_KHR_non_semantic_info", 6),
    ("SPV_KHR_terminate_invocation", 6),
];

bitflags! {
    /// The scalars narrower than 32 bits that a type holds. A device may store them and yet be
    /// unable to compute with them.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Narrow: u8 {
        const INT8 = 1 << 0;
        const INT16 = 1 << 1;
        const FLOAT16 = 1 << 2;
        /// A minifloat needs a capability to be stored, like the others, and none for arithmetic.
        const MINI8 = 1 << 3;
        const MINI16 = 1 << 4;
    }
}

impl Narrow {
    pub(super) fn of(scalar: Scalar) -> Narrow {
        match scalar.bits {
            8 if scalar.is_fractional() => Narrow::MINI8,
            8 => Narrow::INT8,
            16 if scalar.is_float() => Narrow::FLOAT16,
            16 if scalar.is_fractional() => Narrow::MINI16,
            16 => Narrow::INT16,
            _ => Narrow::empty(),
        }
    }
}

pub(super) struct Requirements {
    version: Version,
    /// By number, since an opaque instruction may name one that the grammar lacks.
    capabilities: BTreeSet<u32>,
    extensions: BTreeSet<Name>,
    /// Needs that any of several capabilities meets, which wait until the rest are known.
    choices: BTreeSet<Vec<Capability>>,
    /// Likewise for extensions.
    extension_choices: BTreeSet<Vec<&'static str>>,
    /// Those that the module would have, where there is a choice.
    pub preferred: BTreeSet<Name>,
    opcodes: FxHashSet<u32>,
    declared: Narrow,
    stored: Narrow,
}

impl Requirements {
    pub(super) fn new(version: Version, is_kernel: bool) -> Self {
        let base: &[_] =
            if is_kernel { &[Capability::Kernel, Capability::Addresses] } else { &[Capability::Shader] };
        let capabilities = base.iter().map(|&capability| capability as u32).collect();
        Requirements {
            version,
            capabilities,
            extensions: BTreeSet::new(),
            choices: BTreeSet::new(),
            extension_choices: BTreeSet::new(),
            preferred: BTreeSet::new(),
            opcodes: FxHashSet::default(),
            declared: Narrow::empty(),
            stored: Narrow::empty(),
        }
    }

    pub(super) fn capability(&mut self, capability: Capability) {
        self.capability_number(capability as u32);
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    pub(super) fn capability_number(&mut self, number: u32) {
        if !self.capabilities.insert(number) {
            return;
        }
        match (Capability::from_u32(number), grammar::newer::enumerant(OperandKind::Capability, number)) {
            (Some(known), _) => self.any_extension(&Operand::Capability(known).required_extensions()),
            (_, newer) => newer.into_iter().for_each(|it| self.extension(it.extension)),
        }
    }

    pub(super) fn extension(&mut self, name: &str) {
        if !PROMOTED.iter().any(|&(promoted, since)| promoted == name && self.version >= since) {
            self.extensions.insert(name.into());
        }
    }

    fn any_capability(&mut self, choices: &[Capability]) {
        match choices {
            [] | [Capability::Matrix] => {}
            &[only] => self.capability(only),
            _ => _ = self.choices.insert(choices.into()),
        }
    }

    fn any_extension(&mut self, choices: &[&'static str]) {
        match choices {
            [] => {}
            [only] => self.extension(only),
            _ => _ = self.extension_choices.insert(choices.into()),
        }
    }

    /// Prefers what most vendors have.
    fn choose(&mut self) {
        for choices in std::mem::take(&mut self.choices) {
            let by_reach = |choice: &&Capability| {
                let extensions = Operand::Capability(**choice).required_extensions();
                (**choice == Capability::Kernel, extensions.iter().map(|name| vendor_rank(name)).min())
            };
            if !choices.iter().any(|&choice| self.has(choice))
                && let Some(&best) = choices.iter().min_by_key(by_reach)
            {
                self.capability(best);
            }
        }
        for choices in std::mem::take(&mut self.extension_choices) {
            if !choices.iter().any(|&name| self.extensions.contains(name))
                && let Some(best) =
                    choices.iter().min_by_key(|&&name| (!self.preferred.contains(name), vendor_rank(name)))
            {
                self.extension(best);
            }
        }
        // The grammar knows these instructions only from OpenCL.
        if self.extensions.contains("SPV_EXT_split_barrier") {
            self.extensions.remove("SPV_INTEL_split_barrier");
        }
    }

    pub(super) fn opcode(&mut self, opcode: u32) {
        if self.opcodes.insert(opcode)
            && let Some(grammar) = grammar::row(opcode)
        {
            self.any_capability(grammar.capabilities);
            self.any_extension(grammar.extensions);
        }
    }

    pub(super) fn enumerant(&mut self, enumerant: impl Into<Operand>) {
        let operand = enumerant.into();
        self.any_capability(&operand.required_capabilities());
        self.any_extension(&operand.required_extensions());
    }

    pub(super) fn built_in(&mut self, built_in: BuiltIn, stage: Stage) {
        let is_before_geometry = matches!(stage, Stage::Vertex | Stage::TessControl | Stage::TessEvaluation);
        let capability = match (built_in, stage) {
            (BuiltIn::PointSize, Stage::Geometry) => Capability::GeometryPointSize,
            (BuiltIn::PointSize, Stage::TessControl | Stage::TessEvaluation) => {
                Capability::TessellationPointSize
            }
            (BuiltIn::Layer | BuiltIn::ViewportIndex, _)
                if is_before_geometry && self.version < version::SHADER_LAYER =>
            {
                Capability::ShaderViewportIndexLayerEXT
            }
            (BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::PrimitiveId, Stage::Mesh) => return,
            (BuiltIn::Layer, _) if is_before_geometry => Capability::ShaderLayer,
            (BuiltIn::ViewportIndex, _) if is_before_geometry => Capability::ShaderViewportIndex,
            (BuiltIn::ViewportIndex, Stage::Geometry | Stage::Fragment) => Capability::MultiViewport,
            _ if is_lane_mask(built_in) => Capability::GroupNonUniformBallot,
            _ => return self.enumerant(built_in),
        };
        self.capability(capability);
    }

    pub(super) fn scalar(&mut self, scalar: Scalar) {
        self.declared |= Narrow::of(scalar);
        if let Some(format) = scalar.as_minifloat() {
            self.capability_number(match format {
                Minifloat::Bf16 => Capability::BFloat16TypeKHR as u32,
                Minifloat::E5M2 | Minifloat::E4M3 => Capability::Float8EXT as u32,
                Minifloat::E3M2 | Minifloat::E2M3 => 4228,
                Minifloat::E2M1 => 4229,
                Minifloat::Ue8m0 => 4230,
                Minifloat::MxInt8 => 4231,
            });
        }
        if scalar.bits == 64 && scalar != Scalar::ADDRESS {
            self.capability(if scalar.is_float() { Capability::Float64 } else { Capability::Int64 });
        }
    }

    pub(super) fn matrix_component(&mut self, ty: &Type) {
        match ty.scalar().filter(|scalar| scalar.as_minifloat().is_some()).map(|scalar| scalar.bits) {
            Some(16) => self.capability(Capability::BFloat16CooperativeMatrixKHR),
            Some(8) => self.capability(Capability::Float8CooperativeMatrixEXT),
            _ => {}
        }
    }

    pub(super) fn image(&mut self, image: ImageType) {
        let either = |storage, sampled| Some(if image.storage { storage } else { sampled });
        let of_shape = match image.dim {
            Dim::D1 => either(Capability::Image1D, Capability::Sampled1D),
            Dim::Cube if image.arrayed => either(Capability::ImageCubeArray, Capability::SampledCubeArray),
            Dim::Rect => either(Capability::ImageRect, Capability::SampledRect),
            Dim::Buffer => either(Capability::ImageBuffer, Capability::SampledBuffer),
            Dim::Subpass => Some(Capability::InputAttachment),
            Dim::D2 | Dim::D3 | Dim::Cube => None,
        };
        let has_samples = image.multisampled && image.storage && image.dim != Dim::Subpass;
        let others = [
            has_samples.then_some(Capability::StorageImageMultisample),
            (has_samples && image.arrayed).then_some(Capability::ImageMSArray),
            (image.scalar.signless() == Scalar::I64).then_some(Capability::Int64ImageEXT),
            (image.scalar == Scalar::F16).then_some(Capability::Float16ImageAMD),
        ];
        others.into_iter().chain([of_shape]).flatten().for_each(|capability| self.capability(capability));
        self.enumerant(image.format);
    }

    /// For an index that is not a constant, into an array of `descriptor`.
    pub(super) fn descriptor_index(&mut self, space: Space, descriptor: &Type, is_non_uniform: bool) {
        use Capability as C;
        let image = descriptor.as_image().map(|image| (image.dim, image.storage));
        let (dynamic, non_uniform) = match (space, image) {
            (Space::Uniform, _) => {
                (C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing)
            }
            (Space::Storage, _) => {
                (C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing)
            }
            (_, Some((Dim::Subpass, _))) => {
                (C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing)
            }
            (_, Some((Dim::Buffer, true))) => {
                (C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing)
            }
            (_, Some((Dim::Buffer, false))) => {
                (C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing)
            }
            (_, Some((_, true))) => {
                (C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing)
            }
            _ if matches!(descriptor, Type::Opaque(it) if it.opcode == Spv::TypeTensorARM as u32) => {
                (C::StorageTensorArrayDynamicIndexingARM, C::StorageTensorArrayNonUniformIndexingARM)
            }
            // Any index may pick an acceleration structure.
            _ if matches!(descriptor, Type::Opaque(_)) => return,
            _ => (C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing),
        };
        self.capability(if is_non_uniform { non_uniform } else { dynamic });
    }

    /// For anything more than loading, storing and widening them.
    pub(super) fn arithmetic(&mut self, narrow: Narrow) {
        for scalar in narrow - (Narrow::MINI8 | Narrow::MINI16) {
            self.capability(match scalar {
                Narrow::INT8 => Capability::Int8,
                Narrow::INT16 => Capability::Int16,
                _ => Capability::Float16,
            });
        }
    }

    pub(super) fn storage(&mut self, narrow: Narrow, space: Space) {
        use Capability as C;
        self.stored |= narrow;
        let has_own_class = self.version >= version::STORAGE_BUFFER_CLASS;
        for scalar in narrow {
            match (space, scalar.intersects(Narrow::INT8 | Narrow::MINI8)) {
                (Space::Physical | Space::ShaderRecord, true) => self.capability(C::StorageBuffer8BitAccess),
                (Space::Physical | Space::ShaderRecord, false) => {
                    self.capability(C::StorageBuffer16BitAccess)
                }
                (Space::Storage, true) if has_own_class => self.capability(C::StorageBuffer8BitAccess),
                (Space::Storage | Space::Uniform, true) => {
                    self.capability(C::UniformAndStorageBuffer8BitAccess)
                }
                (Space::Shared, is_byte) if self.has(C::WorkgroupMemoryExplicitLayoutKHR) => {
                    self.arithmetic(scalar);
                    self.capability(if is_byte {
                        C::WorkgroupMemoryExplicitLayout8BitAccessKHR
                    } else {
                        C::WorkgroupMemoryExplicitLayout16BitAccessKHR
                    });
                }
                (Space::PushConstant, true) => self.capability(C::StoragePushConstant8),
                (Space::Storage, false) => self.capability(C::StorageBuffer16BitAccess),
                (Space::Uniform, false) => self.capability(C::UniformAndStorageBuffer16BitAccess),
                (Space::PushConstant, false) => self.capability(C::StoragePushConstant16),
                (Space::Input | Space::Output, false) => self.capability(C::StorageInputOutput16),
                _ => self.arithmetic(scalar),
            }
        }
    }

    pub(super) fn atomic(&mut self, op: Spv, scalar: Scalar) {
        use Capability as C;
        let by_width = |choices: [Capability; 3]| choices[usize::from(scalar.bits / 32)];
        match op {
            Spv::AtomicFAddEXT => {
                self.capability(by_width([
                    C::AtomicFloat16AddEXT,
                    C::AtomicFloat32AddEXT,
                    C::AtomicFloat64AddEXT,
                ]));
            }
            Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT => self.capability(by_width([
                C::AtomicFloat16MinMaxEXT,
                C::AtomicFloat32MinMaxEXT,
                C::AtomicFloat64MinMaxEXT,
            ])),
            _ if scalar.signless() == Scalar::I64 => self.capability(C::Int64Atomics),
            _ => {}
        }
    }

    pub(super) fn write(mut self, code: &mut Section) {
        // A type that is only converted to and from still needs some capability.
        self.arithmetic(self.declared - self.stored);
        self.choose();
        for &capability in &self.capabilities {
            code.declare(Spv::Capability, &[&[capability]]);
        }
        for extension in &self.extensions {
            code.declare(Spv::Extension, &[&encode_string(extension)]);
        }
    }
}

fn vendor_rank(extension: &str) -> Option<usize> {
    ["SPV_KHR", "SPV_EXT", ""].iter().position(|prefix| extension.starts_with(prefix))
}
