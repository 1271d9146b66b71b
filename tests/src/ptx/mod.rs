//! Runs PTX with no GPU: a model of the instructions that lanescope prints, other than those for images.
//!
//! It is as unkind as the architecture allows. Each thread runs alone until it has to wait, in a random
//! order. A warp instruction completes only once exactly the lanes of its mask are at that very
//! instruction. Unwritten registers and other lanes hold rubbish, and accesses are checked for their
//! state space, range and alignment. It shows what the code means, and not what a GPU does with it.

mod arithmetic;
mod parse;

use fastrand::Rng;
use parse::{Instruction, Kernel, Operand};

const RUBBISH: u64 = 0xdead_beef_dead_beef;
const MAX_STEPS: u32 = 20_000_000;
/// An address is the number of an allocation above an offset.
const OFFSET_BITS: u32 = 40;

struct Allocation {
    space: String,
    /// A local one has a copy for each thread, end to end.
    bytes: Vec<u8>,
    size: usize,
}

struct Thread {
    registers: Vec<u64>,
    /// None once it has ended.
    next: Option<usize>,
    is_waiting: bool,
}

struct Block<'a> {
    kernel: &'a Kernel,
    memory: &'a mut [Allocation],
    threads: Vec<Thread>,
    id: u32,
    grid: [u32; 3],
}

/// The names of a kernel's parameters, in order.
pub fn parameters(text: &str) -> Vec<String> {
    let variables = parse::kernel(text).variables.into_iter();
    variables.filter(|variable| variable.space == "param").map(|variable| variable.name).collect()
}

pub fn block_size(text: &str) -> [u32; 3] {
    parse::kernel(text).size
}

/// The bytes of a parameter: push constants, or the address and size of the buffer at a binding of set 0.
pub fn argument(name: &str, buffers: &[Vec<u8>], push: &[u8], address_of: impl Fn(usize) -> u64) -> Vec<u8> {
    let Some(binding) = name.strip_prefix("set0_binding") else { return push.into() };
    let binding: usize = binding.parse().unwrap();
    [address_of(binding), buffers[binding].len() as u64].map(u64::to_le_bytes).concat()
}

/// Runs a row of a compute shader's workgroups.
pub fn simulate(text: &str, groups: u32, buffers: &mut [Vec<u8>], push: &[u8]) -> Result<(), String> {
    let given = buffers.to_vec();
    let argument = |name: &str, address_of: &dyn Fn(usize) -> u64| argument(name, &given, push, address_of);
    simulate_grid(text, [[groups, 1, 1], block_size(text)], buffers, argument)
}

/// `argument` gives the bytes of a parameter, from its name and the addresses of the buffers.
pub fn simulate_grid(
    text: &str,
    [grid, size]: [[u32; 3]; 2],
    buffers: &mut [Vec<u8>],
    argument: impl Fn(&str, &dyn Fn(usize) -> u64) -> Vec<u8>,
) -> Result<(), String> {
    let kernel = Kernel { size, ..parse::kernel(text) };
    let (threads, first_buffer) = (kernel.size.iter().product::<u32>() as usize, kernel.variables.len());
    let allocate = |space: &str, bytes: Vec<u8>| Allocation {
        space: space.into(),
        size: bytes.len(),
        bytes: bytes.repeat(if space == "local" { threads } else { 1 }),
    };
    let variable = |variable: &parse::Variable| {
        let address_of = |binding| address(first_buffer + binding);
        let mut bytes = match &variable.space[..] {
            "param" => argument(&variable.name, &address_of),
            _ => variable.contents.clone(),
        };
        bytes.resize(variable.size, 0xcd);
        allocate(&variable.space, bytes)
    };
    let mut memory: Vec<_> = kernel.variables.iter().map(variable).collect();
    memory.extend(buffers.iter().map(|bytes| allocate("global", bytes.clone())));
    for id in 0..grid.iter().product() {
        let thread =
            |_| Thread { registers: vec![RUBBISH; kernel.registers], next: Some(0), is_waiting: false };
        Block { kernel: &kernel, memory: &mut memory, threads: (0..threads).map(thread).collect(), id, grid }
            .run()?;
    }
    buffers.iter_mut().zip(memory.drain(first_buffer..)).for_each(|(buffer, after)| *buffer = after.bytes);
    Ok(())
}

fn address(allocation: usize) -> u64 {
    (allocation as u64 + 1) << OFFSET_BITS
}

fn allocation_of(address: u64) -> usize {
    ((address >> OFFSET_BITS) as usize).wrapping_sub(1)
}

/// One coordinate of the element with this index.
fn coordinate(index: u32, extents: [u32; 3], axis: usize) -> u32 {
    index / extents[..axis].iter().product::<u32>() % extents[axis]
}

impl<'a> Block<'a> {
    fn run(&mut self) -> Result<(), String> {
        let (mut random, mut steps) = (Rng::with_seed(self.id.into()), 0);
        loop {
            let alive: Vec<_> = (0..self.threads.len()).filter(|&n| self.threads[n].next.is_some()).collect();
            let ready: Vec<_> = alive.iter().copied().filter(|&n| !self.threads[n].is_waiting).collect();
            let Some(thread) = random.choice(ready) else {
                let Some(&first) = alive.first() else { return Ok(()) };
                let is_barrier =
                    self.at(first).opcode[..] == ["bar", "sync"] || self.at(first).opcode[0] == "barrier";
                if !is_barrier || alive.iter().any(|&n| self.threads[n].next != self.threads[first].next) {
                    return Err(format!("a deadlock, with thread {first} at `{}`", self.at(first).text));
                }
                alive.into_iter().for_each(|thread| self.go_on(thread));
                continue;
            };
            while self.threads[thread].next.is_some() && !self.threads[thread].is_waiting {
                let text = &self.at(thread).text;
                steps += 1;
                let outcome =
                    if steps < MAX_STEPS { self.step(thread) } else { Err("too many steps".into()) };
                outcome.map_err(|fault| format!("{fault}, in thread {thread} at `{text}`"))?;
            }
        }
    }

    fn at(&self, thread: usize) -> &'a Instruction {
        &self.kernel.code[self.threads[thread].next.unwrap()]
    }

    fn go_on(&mut self, thread: usize) {
        let thread = &mut self.threads[thread];
        (thread.next, thread.is_waiting) = (thread.next.map(|at| at + 1), false);
    }

    fn get(&self, thread: usize, operand: &Operand) -> u64 {
        match operand {
            Operand::Register(number) => self.threads[thread].registers[*number],
            Operand::Number(bits) => *bits,
            Operand::Address(base, offset) => self.get(thread, base).wrapping_add(*offset),
            Operand::Vector(_) => panic!("a vector is no scalar"),
            Operand::Name(name) => {
                let (register, axis) = name.split_once('.').unwrap_or((name, "x"));
                let (axis, size) = ("xyz".find(axis).unwrap(), self.kernel.size);
                let special = match register {
                    "%laneid" => thread as u32 % 32,
                    "%tid" => coordinate(thread as u32, size, axis),
                    "%ntid" => size[axis],
                    "%ctaid" => coordinate(self.id, self.grid, axis),
                    "%nctaid" => self.grid[axis],
                    _ => {
                        return address(
                            self.kernel.variables.iter().position(|it| it.name == *name).unwrap(),
                        );
                    }
                };
                special.into()
            }
        }
    }

    fn set(&mut self, thread: usize, operand: &Operand, bits: u64) {
        let Operand::Register(number) = operand else { panic!("only a register can be written") };
        self.threads[thread].registers[*number] = bits;
    }

    fn step(&mut self, thread: usize) -> Result<(), String> {
        let inst = self.at(thread);
        let is_skipped =
            inst.guard.as_ref().is_some_and(|(guard, when)| self.get(thread, guard) & 1 != u64::from(*when));
        match &inst.opcode[0][..] {
            _ if is_skipped => {}
            "ret" => self.threads[thread].next = None,
            "bra" => {
                let Operand::Name(label) = &inst.operands[0] else { panic!("a branch needs a label") };
                self.threads[thread].next = Some(self.kernel.labels[label]);
                return Ok(());
            }
            "trap" => return Err("a trap".into()),
            "fence" => {}
            "isspacep" => {
                let allocation = self.memory.get(allocation_of(self.get(thread, &inst.operands[1])));
                self.set(
                    thread,
                    &inst.operands[0],
                    allocation.is_some_and(|it| it.space == inst.opcode[1]).into(),
                );
            }
            "vote" | "shfl" | "bar" | "barrier" => {
                self.threads[thread].is_waiting = true;
                let is_of_warp = inst.opcode[0] != "barrier" && inst.opcode[..] != ["bar", "sync"];
                return if is_of_warp { self.meet(thread) } else { Ok(()) };
            }
            "ld" | "st" | "atom" => self.access(thread, inst)?,
            _ => {
                let args: Vec<_> =
                    inst.operands[1..].iter().map(|operand| self.get(thread, operand)).collect();
                self.set(thread, &inst.operands[0], arithmetic::compute(&inst.opcode, &args));
            }
        }
        self.go_on(thread);
        Ok(())
    }

    /// Completes a warp instruction, if this thread was the last to come.
    fn meet(&mut self, thread: usize) -> Result<(), String> {
        let (inst, base) = (self.at(thread), thread / 32 * 32);
        let mask_of = |this: &Self, thread| this.get(thread, this.at(thread).operands.last().unwrap()) as u32;
        let mask = mask_of(self, thread);
        let members: Vec<_> = (0..32).filter(|lane| mask >> lane & 1 == 1).map(|lane| base + lane).collect();
        if !members.contains(&thread) {
            return Err(format!("the mask {mask:#x} lacks its own lane"));
        }
        let is_here = |&other: &usize| {
            self.threads.get(other).is_some_and(|it| it.is_waiting && it.next == self.threads[thread].next)
                && mask_of(self, other) == mask
        };
        if !members.iter().all(is_here) {
            return Ok(());
        }
        let votes = || {
            members
                .iter()
                .map(|&other| (self.get(other, &inst.operands[1]) & 1) << (other - base))
                .sum::<u64>()
        };
        let answer = |&own: &usize| {
            let index = || self.get(own, &inst.operands[2]) as usize % 32;
            let source = match &inst.opcode[2][..] {
                "sync" => return None,
                "ballot" => return Some(votes()),
                "all" => return Some((votes() == u64::from(mask)).into()),
                "any" => return Some((votes() != 0).into()),
                "idx" => base + index(),
                "bfly" => own ^ index(),
                "up" => own.wrapping_sub(index()),
                _ => own + index(),
            };
            let source = if (base..base + 32).contains(&source) { source } else { own };
            Some(if members.contains(&source) { self.get(source, &inst.operands[1]) } else { RUBBISH })
        };
        for (member, answer) in members.iter().copied().zip(members.iter().map(answer).collect::<Vec<_>>()) {
            answer.into_iter().for_each(|answer| self.set(member, &inst.operands[0], answer));
            self.go_on(member);
        }
        Ok(())
    }

    fn access(&mut self, thread: usize, inst: &Instruction) -> Result<(), String> {
        let (kind, ty) = (&inst.opcode[0][..], inst.opcode.last().unwrap());
        let (data, at) =
            (&inst.operands[usize::from(kind == "st")], &inst.operands[usize::from(kind != "st")]);
        let parts = if let Operand::Vector(parts) = data { &parts[..] } else { std::slice::from_ref(data) };
        let (size, at) = (ty[1..].parse::<usize>().unwrap() / 8, self.get(thread, at));
        let (index, offset) = (allocation_of(at), at as usize % (1 << OFFSET_BITS));
        let space =
            inst.opcode.iter().find(|word| ["global", "shared", "local", "param"].contains(&&word[..]));
        let allocation = self.memory.get(index).filter(|it| space.is_none_or(|space| *space == it.space));
        let allocation = allocation.ok_or("an address outside the state space")?;
        if offset % (size * parts.len()) != 0 || offset + size * parts.len() > allocation.size {
            return Err(format!("the offset {offset} is not aligned, or is out of range"));
        }
        let start = offset + if allocation.space == "local" { thread * allocation.size } else { 0 };
        for (start, part) in (start..).step_by(size).zip(parts) {
            let old = self.memory[index].bytes[start..start + size]
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let given = |n: usize| self.get(thread, &inst.operands[n]);
            let operation = inst.opcode.iter().rev().skip(1).find(|word| *word != "noftz").unwrap();
            let new = match (kind, &operation[..]) {
                ("ld", _) => old,
                ("st", _) => self.get(thread, part),
                (_, "exch") => given(2),
                (_, "cas") => [old, given(3)][usize::from((old ^ given(2)) << (64 - 8 * size) == 0)],
                _ => arithmetic::compute(&[operation.clone(), ty.clone()], &[old, given(2)]),
            };
            self.memory[index].bytes[start..start + size].copy_from_slice(&new.to_le_bytes()[..size]);
            if kind != "st" {
                self.set(thread, part, old);
            }
        }
        Ok(())
    }
}
