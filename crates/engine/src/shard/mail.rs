//! Copies of outputs for readers that have mailboxes.

use std::mem;

use isocortex_core::wiring::Mailbox;

use super::Shard;
use crate::transport::{Letter, Parcel, Transport};

impl Shard {
    /// Adds the present value of a post's output to `parcel`.
    pub fn pack(&self, post: usize, parcel: &mut Parcel) {
        let post = &self.wiring.posts[post];
        let message = &self.messages[post.slot.range()];
        parcel.push(Letter { address: post.address, ..Letter::default() }, message);
    }

    /// Puts a parcel's messages in their mailboxes, and wakes each column whose input changed.
    pub fn unpack(&mut self, parcel: &Parcel) {
        let mut values = &parcel.values[..];
        for letter in &parcel.letters {
            let Mailbox { slot, column } =
                self.wiring.mailboxes[parcel.from][letter.address as usize];
            let message;
            (message, values) = values.split_at(slot.width());
            if self.messages[slot.range()] != *message {
                self.messages[slot.range()].copy_from_slice(message);
                self.wake(column as usize);
            }
        }
    }

    /// Sends the present value of every post, with no delay or loss.
    pub fn post_all(&mut self, transport: &dyn Transport) {
        // Mail for this shard is unpacked as it goes, so that it never piles up.
        const PILE: usize = 1 << 10;
        let mut outgoing = mem::take(&mut self.outgoing);
        outgoing[self.id].from = self.id;
        for post in 0..self.wiring.posts.len() {
            self.pack(post, &mut outgoing[self.wiring.posts[post].shard as usize]);
            let own = &mut outgoing[self.id];
            if own.letters.len() == PILE || post + 1 == self.wiring.posts.len() {
                self.unpack(own);
                own.clear();
            }
        }
        self.outgoing = outgoing;
        self.dispatch(transport);
    }

    /// Sends the parcels that have been filled.
    pub fn dispatch(&mut self, transport: &dyn Transport) {
        for (to, parcel) in self.outgoing.iter_mut().enumerate() {
            if !parcel.letters.is_empty() {
                transport.send(to, Parcel { from: self.id, ..mem::take(parcel) });
            }
        }
    }

    /// Opens every parcel that has come, and keeps its buffers for the answer.
    pub fn collect(&mut self, transport: &dyn Transport, mut open: impl FnMut(&mut Self, &Parcel)) {
        while let Some(mut parcel) = transport.receive(self.id) {
            open(self, &parcel);
            parcel.clear();
            let from = parcel.from;
            self.outgoing[from] = parcel;
        }
    }
}
