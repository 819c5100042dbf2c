//! The part of a shard that is at work, so that training one layer does not pay for the others.

use std::ops::Range;

use isocortex_core::{actor::Failure, wiring::Slot};

use isocortex_kernels::vector;

use super::{Courier, Shard};
use crate::bits::Bits;

/// The columns of a shard that fire. The others keep their messages as they are.
pub struct Scope {
    pub firing: Bits,
    /// The messages that go to rest when a sample begins.
    rest: Vec<(Range<usize>, f64)>,
    /// The blocks that are reset then.
    blocks: Vec<usize>,
}

impl Shard {
    /// A scope in which the `firing` areas fire, and the `cleared` ones start each sample at rest.
    pub fn scope_of(&self, firing: &[usize], cleared: &[usize]) -> Scope {
        let wiring = &self.wiring;
        let mut scope =
            Scope { firing: Bits::new(wiring.columns()), rest: Vec::new(), blocks: Vec::new() };
        for column in firing.iter().flat_map(|&area| wiring.spans[area].columns()) {
            scope.firing.insert(column);
            scope.blocks.push(wiring.heads[column].block as usize);
        }
        scope.blocks.sort_unstable();
        scope.blocks.dedup();

        let first_mailbox = wiring.values_of(0..wiring.columns()).end;
        for columns in cleared.iter().map(|&area| wiring.spans[area].columns()) {
            let outputs = wiring.outputs[wiring.outputs_of(columns.clone())].iter();
            let [start, end] =
                [columns.start, columns.end].map(|at| wiring.heads[at].input as usize);
            let mailboxes =
                wiring.inputs[start..end].iter().filter(|s| s.offset() >= first_mailbox);
            outputs
                .map(|output| output.slot)
                .chain(mailboxes.copied())
                .for_each(|s| scope.clear(s));
        }
        scope
    }

    /// Whether a column is in scope.
    #[inline(always)]
    pub fn fires(&self, column: usize) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.firing.contains(column))
    }

    /// Takes the first unbroken run of columns in scope out of `columns`.
    #[inline(always)]
    pub(super) fn take_firing(&self, columns: &mut Range<usize>) -> Option<Range<usize>> {
        let start = columns.clone().find(|&column| self.fires(column))?;
        let idle =
            self.scope.as_ref().and_then(|_| (start..columns.end).find(|&at| !self.fires(at)));
        columns.start = idle.unwrap_or(columns.end);
        Some(start..columns.start)
    }

    /// Activates those of `columns` that are in scope.
    #[inline(never)]
    pub(super) fn activate_in_scope(
        &mut self,
        columns: &[u32],
        courier: &mut impl Courier,
    ) -> Result<(), Failure> {
        let mut group = std::mem::take(&mut self.group);
        group.clear();
        group.extend(columns.iter().filter(|&&column| self.fires(column as usize)));
        let fired = if group.is_empty() { Ok(()) } else { self.activate_all(&group, courier) };
        self.group = group;
        fired
    }

    /// Puts what is in scope to rest, and wakes it. Returns whether there is a scope.
    pub(super) fn begin_in_scope(&mut self) -> bool {
        let Some(scope) = &self.scope else { return false };
        scope
            .rest
            .iter()
            .for_each(|(range, rest)| vector::fill(&mut self.messages[range.clone()], *rest));
        scope.blocks.iter().for_each(|&block| self.blocks[block].block.reset(&self.moment));
        self.awake.copy_from(&scope.firing);
        true
    }
}

impl Scope {
    fn clear(&mut self, slot: Slot) {
        let rest = slot.payload().rest(slot.width());
        match self.rest.last_mut() {
            Some((run, value)) if *value == rest && run.end == slot.offset() => {
                run.end = slot.range().end;
            }
            _ => self.rest.push((slot.range(), rest)),
        }
    }
}
