//! The drivers that can be named as targets.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Driver {
    /// One of Mesa's compilers, on a stand-in for the kernel's driver.
    Mesa(&'static Chip),
    /// One of the machine's own devices, counted from 0.
    Device(u8),
}

/// A driver in Mesa.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Radv,
    Nvk,
    Turnip,
    Asahi,
    Anv,
    Panvk,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    pub family: Family,
    name: &'static str,
    /// What the stand-in calls it.
    pub(crate) id: &'static str,
    /// Products that have it.
    pub description: &'static str,
}

const fn chip(family: Family, name: &'static str, id: &'static str, description: &'static str) -> Chip {
    Chip { family, name, id, description }
}

const fn radeon(name: &'static str, description: &'static str) -> Chip {
    chip(Family::Radv, name, name, description)
}

/// The first of each family stands for it where GPUs are compared.
static CHIPS: &[Chip] = &[
    radeon("navi31", "AMD RDNA 3, Radeon RX 7900"),
    radeon("gfx1201", "AMD RDNA 4, Radeon RX 9070"),
    radeon("strix1", "AMD RDNA 3.5, Radeon 890M"),
    radeon("navi33", "AMD RDNA 3, Radeon RX 7600"),
    radeon("phoenix", "AMD RDNA 3, Radeon 780M"),
    radeon("navi21", "AMD RDNA 2, Radeon RX 6800"),
    radeon("rembrandt", "AMD RDNA 2, Radeon 680M"),
    radeon("vangogh", "AMD RDNA 2, Steam Deck"),
    radeon("navi10", "AMD RDNA 1, Radeon RX 5700"),
    radeon("vega10", "AMD GCN 5, Radeon RX Vega"),
    radeon("renoir", "AMD GCN 5, Ryzen 4000 graphics"),
    radeon("polaris10", "AMD GCN 4, Radeon RX 580"),
    chip(Family::Nvk, "ga104", "174", "NVIDIA Ampere, GeForce RTX 3070"),
    chip(Family::Nvk, "tu102", "162", "NVIDIA Turing, GeForce RTX 2080 Ti"),
    chip(Family::Turnip, "a740", "740", "Qualcomm Adreno 740"),
    chip(Family::Turnip, "a830", "830", "Qualcomm Adreno 830"),
    chip(Family::Turnip, "a750", "750", "Qualcomm Adreno 750"),
    chip(Family::Turnip, "a730", "730", "Qualcomm Adreno 730"),
    chip(Family::Turnip, "a660", "660", "Qualcomm Adreno 660"),
    chip(Family::Turnip, "a630", "630", "Qualcomm Adreno 630"),
    chip(Family::Asahi, "m1", "", "Apple M1"),
    chip(Family::Anv, "dg2", "dg2", "Intel Xe-HPG, Arc A770"),
    chip(Family::Anv, "tgl", "tgl", "Intel Xe-LP, Iris Xe"),
    chip(Family::Panvk, "g610", "a867", "Arm Mali-G610"),
];

impl Family {
    /// What its targets' names start with.
    pub fn name(self) -> &'static str {
        match self {
            Family::Radv => "radv",
            Family::Nvk => "nvk",
            Family::Turnip => "turnip",
            Family::Asahi => "asahi",
            Family::Anv => "anv",
            Family::Panvk => "panvk",
        }
    }
}

impl Driver {
    /// Mesa's, and the first device.
    pub fn all() -> impl Iterator<Item = Driver> {
        CHIPS.iter().map(Driver::Mesa).chain([Driver::Device(0)])
    }

    /// One chip for each of Mesa's drivers that is installed. No process is started to find that out.
    pub fn installed() -> impl Iterator<Item = Driver> {
        let firsts = CHIPS.chunk_by(|a, b| a.family == b.family).map(|chips| &chips[0]);
        firsts.filter(|chip| crate::mesa::is_installed(chip.family)).map(Driver::Mesa)
    }

    pub fn from_name(name: &str) -> Option<Driver> {
        match name.strip_prefix("device:") {
            Some(index) => index.parse().ok().map(Driver::Device),
            None => Driver::all().find(|driver| driver.to_string() == name),
        }
    }

    pub fn family(self) -> Option<Family> {
        match self {
            Driver::Mesa(chip) => Some(chip.family),
            Driver::Device(_) => None,
        }
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Driver::Mesa(chip) => f.pad(&format!("{}:{}", chip.family.name(), chip.name)),
            Driver::Device(0) => f.pad("device"),
            Driver::Device(index) => f.pad(&format!("device:{index}")),
        }
    }
}
