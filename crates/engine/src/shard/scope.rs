//! The part of a shard that is at work, so that training one layer does not pay for the others.

use std::ops::Range;

use isocortex_core::{actor::Failure, wiring::Slot};

use super::Shard;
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

    /// Whether a batch has nothing to do, since none of it is in scope.
    #[inline(always)]
    pub fn is_idle(&self, mut columns: Range<usize>) -> bool {
        self.scope
            .as_ref()
            .is_some_and(|scope| !columns.any(|column| scope.firing.contains(column)))
    }

    /// Fires the columns of a batch that are in scope. The others repeat what they last sent.
    #[inline(never)]
    pub(super) fn fire_in_scope(
        &mut self,
        columns: Range<usize>,
        written: &mut [f64],
        restless: &mut dyn FnMut(usize),
    ) -> Result<(), Failure> {
        let (base, mut start) = (self.wiring.values_of(columns.clone()).start, columns.start);
        while start < columns.end {
            let fires = self.fires(start);
            let end = (start..columns.end).find(|&column| self.fires(column) != fires);
            let run = start..end.unwrap_or(columns.end);
            let values = self.wiring.values_of(run.clone());
            let written = &mut written[values.start - base..values.end - base];
            start = run.end;
            match fires {
                true => self.fire_all(run, written, &mut *restless)?,
                false => written.copy_from_slice(&self.messages[values]),
            }
        }
        Ok(())
    }

    /// Puts what is in scope to rest, and wakes it. Returns whether there is a scope.
    pub(super) fn begin_in_scope(&mut self) -> bool {
        let Some(scope) = &self.scope else { return false };
        scope.rest.iter().for_each(|(range, rest)| self.messages[range.clone()].fill(*rest));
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
