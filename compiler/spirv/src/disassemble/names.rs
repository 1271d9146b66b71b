//! Readable names for ids, in the style of `spirv-dis`.

use std::borrow::Cow;

use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;

use super::decode::{Instruction, Token};
use crate::words::Id;

#[derive(Default)]
pub(super) struct Names {
    by_id: FxHashMap<Id, String>,
    /// Each name in use, with how many suffixes have been tried on it.
    taken: FxHashMap<String, u32>,
}

impl Names {
    pub(super) fn of(instructions: &[Instruction]) -> Names {
        let mut names = Names::default();
        for instruction in instructions {
            match (instruction.op, instruction.result, &instruction.tokens[..]) {
                (Some(Spv::Name), _, [Token::Id(id), Token::String(name)]) => names.give(*id, name),
                (Some(op), Some(id), tokens) => {
                    if let Some(name) = names.describe(op, id, tokens) {
                        names.give(id, &name);
                    }
                }
                _ => {}
            }
        }
        names
    }

    pub(super) fn get(&self, id: Id) -> Cow<'_, str> {
        self.by_id.get(&id).map_or_else(|| id.to_string().into(), Cow::from)
    }

    fn give(&mut self, id: Id, wanted: &str) {
        if self.by_id.contains_key(&id) {
            return;
        }
        let mut stem: String =
            wanted.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        // Numbers are for the ids that have no name.
        if stem.bytes().all(|byte| byte.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let mut name = stem.clone();
        while self.taken.contains_key(&name) {
            let tried = self.taken.entry(stem.clone()).or_default();
            name = format!("{stem}_{tried}");
            *tried += 1;
        }
        self.taken.insert(name.clone(), 0);
        self.by_id.insert(id, name);
    }

    /// A name for a type or a constant, from what it is.
    fn describe(&self, op: Spv, id: Id, tokens: &[Token]) -> Option<String> {
        let at = |index: usize| match tokens.get(index)? {
            Token::Id(id) => Some(self.get(*id)),
            Token::Word(text) | Token::String(text) => Some(text.into()),
        };
        Some(match op {
            Spv::TypeVoid => "void".into(),
            Spv::TypeBool => "bool".into(),
            Spv::TypeInt => {
                let sign = if at(1)? == "0" { "u" } else { "" };
                format!("{sign}{}", by_width(&at(0)?, ["char", "short", "int", "long"])?)
            }
            Spv::TypeFloat => by_width(&at(0)?, ["fp8", "half", "float", "double"])?.into(),
            Spv::TypeVector => format!("v{}{}", at(1)?, at(0)?),
            Spv::TypeMatrix => format!("mat{}{}", at(1)?, at(0)?),
            Spv::TypeArray => format!("_arr_{}_{}", at(0)?, at(1)?),
            Spv::TypeRuntimeArray => format!("_runtimearr_{}", at(0)?),
            Spv::TypePointer => format!("_ptr_{}_{}", at(0)?, at(1)?),
            Spv::TypeStruct => format!("_struct_{id}"),
            Spv::ConstantTrue => "true".into(),
            Spv::ConstantFalse => "false".into(),
            Spv::Constant => format!("{}_{}", at(0)?, at(1)?.replace('-', "n")),
            _ => return None,
        })
    }
}

fn by_width(bits: &str, names: [&'static str; 4]) -> Option<&'static str> {
    ["8", "16", "32", "64"].iter().position(|&width| width == bits).map(|index| names[index])
}
