//! Which dialects have a feature, and what to tell an author whose dialect does not.

use bitflags::bitflags;
use lanescope_ir::{Stage, TargetEnv};

use crate::dialect::{Dialect, Profile};
use crate::extension::Extension;

/// In place of a version: no version has it.
pub(crate) const NEVER: u16 = u16::MAX;

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Stages: u16 {
        const VERTEX = 1 << Stage::Vertex as u16;
        const CONTROL = 1 << Stage::TessControl as u16;
        const EVALUATION = 1 << Stage::TessEvaluation as u16;
        const GEOMETRY = 1 << Stage::Geometry as u16;
        const FRAGMENT = 1 << Stage::Fragment as u16;
        const COMPUTE = 1 << Stage::Compute as u16;
        const TASK = 1 << Stage::Task as u16;
        const MESH = 1 << Stage::Mesh as u16;
        const RAY_GENERATION = 1 << Stage::RayGeneration as u16;
        const INTERSECTION = 1 << Stage::Intersection as u16;
        const ANY_HIT = 1 << Stage::AnyHit as u16;
        const CLOSEST_HIT = 1 << Stage::ClosestHit as u16;
        const MISS = 1 << Stage::Miss as u16;
        const CALLABLE = 1 << Stage::Callable as u16;
        const HIT = Self::ANY_HIT.bits() | Self::CLOSEST_HIT.bits();
        /// Those that run for a ray and a primitive.
        const PRIMITIVE = Self::HIT.bits() | Self::INTERSECTION.bits();
        /// Those that run for a ray.
        const RAY = Self::PRIMITIVE.bits() | Self::MISS.bits();
        /// Those that can trace a ray.
        const TRACING = Self::RAY_GENERATION.bits() | Self::CLOSEST_HIT.bits() | Self::MISS.bits();
        const CALLING = Self::TRACING.bits() | Self::CALLABLE.bits();
        const RAY_PIPELINE = Self::RAY.bits() | Self::CALLING.bits();
        const MESH_PIPELINE = Self::TASK.bits() | Self::MESH.bits();
        const TESSELLATION = Self::CONTROL.bits() | Self::EVALUATION.bits();
        /// Those whose outputs can be the last before rasterisation.
        const LAST_VERTEX = Self::VERTEX.bits() | Self::EVALUATION.bits() | Self::GEOMETRY.bits();
        const PER_VERTEX_OUT = Self::LAST_VERTEX.bits() | Self::CONTROL.bits();
        const PER_VERTEX_IN = Self::TESSELLATION.bits() | Self::GEOMETRY.bits();
        const GRAPHICS = Self::PER_VERTEX_OUT.bits() | Self::FRAGMENT.bits();
        const WORKGROUP = Self::COMPUTE.bits() | Self::MESH_PIPELINE.bits();
        const ALL = !0;
    }
}

impl Stages {
    pub(crate) fn has(self, stage: Stage) -> bool {
        self.bits() >> stage as u16 & 1 == 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Api {
    Any,
    Vulkan,
    OpenGl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gate {
    desktop: u16,
    es: u16,
    /// Any one of these stands in for the version.
    extensions: &'static [Extension],
    /// The first core and ES versions that lack it again.
    removed: (u16, u16),
    stages: Stages,
    /// Its stages are those that have derivatives, which extensions add to.
    needs_derivatives: bool,
    api: Api,
}

pub(crate) const ALWAYS: Gate = since(0, 0);

/// From these desktop and ES versions on.
pub(crate) const fn since(desktop: u16, es: u16) -> Gate {
    Gate {
        desktop,
        es,
        extensions: &[],
        removed: (NEVER, NEVER),
        stages: Stages::ALL,
        needs_derivatives: false,
        api: Api::Any,
    }
}

/// Only with one of these extensions.
pub(crate) const fn with(extensions: &'static [Extension]) -> Gate {
    since(NEVER, NEVER).or(extensions)
}

impl Gate {
    pub(crate) const fn or(self, extensions: &'static [Extension]) -> Gate {
        Gate { extensions, ..self }
    }

    pub(crate) const fn only(self, stages: Stages) -> Gate {
        Gate { stages, ..self }
    }

    pub(crate) const fn where_derivatives_are(self) -> Gate {
        Gate { needs_derivatives: true, ..self }
    }

    pub(crate) const fn until(self, core: u16, es: u16) -> Gate {
        Gate { removed: (core, es), ..self }
    }

    pub(crate) const fn vulkan(self) -> Gate {
        Gate { api: Api::Vulkan, ..self }
    }

    pub(crate) const fn opengl(self) -> Gate {
        Gate { api: Api::OpenGl, ..self }
    }

    pub(crate) fn is_open(&self, dialect: &Dialect) -> bool {
        self.fits_stage(dialect)
            && self.fits_api(dialect)
            && self.has_arrived(dialect)
            && !self.is_removed(dialect)
    }

    pub(crate) fn fits_stage(&self, dialect: &Dialect) -> bool {
        self.stages.has(dialect.stage) && (!self.needs_derivatives || dialect.has_derivatives())
    }

    pub(crate) fn is_for(&self, stage: Stage) -> bool {
        self.stages.has(stage)
    }

    fn fits_api(&self, dialect: &Dialect) -> bool {
        self.api != if dialect.env == Some(TargetEnv::OpenGl) { Api::Vulkan } else { Api::OpenGl }
    }

    fn first_version(&self, dialect: &Dialect) -> u16 {
        if dialect.is_es() { self.es } else { self.desktop }
    }

    fn has_arrived(&self, dialect: &Dialect) -> bool {
        dialect.version >= self.first_version(dialect)
            || self.extensions.iter().any(|&extension| dialect.has(extension))
    }

    fn is_removed(&self, dialect: &Dialect) -> bool {
        match dialect.profile {
            Profile::Core => dialect.version >= self.removed.0,
            Profile::Es => dialect.version >= self.removed.1,
            Profile::Compatibility => false,
        }
    }

    /// Why a closed gate is closed, as the rest of a sentence that starts with the feature.
    pub(crate) fn explain(&self, dialect: &Dialect) -> String {
        let suffix = if dialect.is_es() { " es" } else { "" };
        if !self.fits_stage(dialect) {
            return format!("is not available in {} shaders", dialect.stage.describe());
        }
        if !self.fits_api(dialect) {
            let api = if self.api == Api::Vulkan { "Vulkan" } else { "OpenGL" };
            return format!("exists only in GLSL for {api}");
        }
        if self.is_removed(dialect) {
            return format!("is no longer in `#version {}{suffix}`", dialect.version);
        }
        let foreign = if dialect.is_es() { "GL_ARB_" } else { "GL_OES_" };
        let extension =
            self.extensions.iter().map(|extension| extension.name()).find(|name| !name.starts_with(foreign));
        match (self.first_version(dialect), extension) {
            (NEVER, None) => {
                format!("is not available in {}", if dialect.is_es() { "GLSL ES" } else { "desktop GLSL" })
            }
            (NEVER, Some(name)) => format!("needs `#extension {name} : require`"),
            (version, None) => format!("needs `#version {version}{suffix}`"),
            (version, Some(name)) => {
                format!("needs `#version {version}{suffix}` or `#extension {name} : require`")
            }
        }
    }
}
