//! The way of a message under `timed`: its fate is drawn, it waits in the calendar, and it is taken
//! into its mailbox unless a newer one got there first.
//!
//! Each of these is a short loop over many messages. In one long loop, each would wait for the last.

use std::{hint, iter::zip, mem};

use isocortex_core::{
    model::Wire,
    wiring::{Mailbox, Post, Slot},
};
use isocortex_kernels::{memory, vector};

use super::calendar::Calendar;
use crate::{
    shard::{Shard, soften},
    transport::{Letter, Parcel},
};

/// Letters are handled in piles of this many, which stay in cache.
const PILE: usize = 128;

/// The posts and mailboxes of one shard.
pub struct Mail {
    /// By lane, or one for all if they are alike.
    wires: Vec<Wire>,
    /// All mailboxes, each with the highest sequence number that it has taken.
    mailboxes: Vec<(Mailbox, u32)>,
    /// Where each shard's mailboxes start among them.
    first_mailbox: Vec<u32>,
    /// The last sequence number of each post.
    sequences: Vec<u32>,
    /// Whether every message is two numbers, which is common enough to compile for.
    pairs: bool,
    /// Room for a pile of letters, each with its number of ticks on the way as its `due`.
    drawn: Box<[Letter; PILE]>,
    /// Room for the mailboxes that take a letter of a pile, each with where its message starts.
    taken: Box<[(Mailbox, usize); PILE]>,
    pub resend: bool,
    pub in_flight: u64,
}

/// In place of the ticks on the way.
const LOST: u32 = 0;

/// What precedes a message in the calendar. One list for both is twice as quick to add to as two.
#[derive(Clone, Copy)]
struct Envelope {
    /// Among all the shard's mailboxes.
    address: u32,
    sequence: u32,
}

impl Envelope {
    /// The numbers that it takes: one for itself, and one for the length of the message.
    const SIZE: usize = 2;

    #[inline(always)]
    fn post(self, message: &[f64], mail: &mut Vec<f64>) {
        let [head, length] =
            [u64::from(self.sequence) << 32 | u64::from(self.address), message.len() as u64]
                .map(f64::from_bits);
        match *message {
            [a, b] => mail.extend([head, length, a, b]),
            _ => {
                mail.extend([head, length]);
                mail.extend_from_slice(message);
            }
        }
    }

    /// The envelope that starts at `start`, if any, and where the next one does.
    #[inline(always)]
    fn read<const PAIRS: bool>(mail: &[f64], start: usize) -> Option<(Self, usize)> {
        let &[head, length] = mail.get(start..start + Self::SIZE)? else { return None };
        let (head, length) = (head.to_bits(), if PAIRS { 2 } else { length.to_bits() as usize });
        Some((
            Envelope { address: head as u32, sequence: (head >> 32) as u32 },
            start + Self::SIZE + length,
        ))
    }
}

/// The ticks after which a sender, having had no receipt, sends again.
fn patience(wire: &Wire) -> u64 {
    2 * u64::from(wire.delay) + u64::from(wire.jitter)
}

#[inline(always)]
fn wire_of<'a>(wires: &'a [Wire], post: &Post) -> &'a Wire {
    wires.get(post.lane as usize).unwrap_or(&wires[0])
}

#[inline(always)]
fn width<const PAIRS: bool>(slot: Slot) -> usize {
    if PAIRS { 2 } else { slot.width() }
}

impl Mail {
    pub fn new(shard: &Shard) -> Self {
        let (network, wiring) = (&shard.network, &shard.wiring);
        let mut wires = vec![Wire::default(); 2 * network.pathways().len()];
        network.lanes().for_each(|lane| wires[lane.id] = lane.wire);
        if network.lanes().all(|lane| lane.wire == wires[0]) {
            wires.truncate(1);
        }
        let counts = wiring.mailboxes.iter().map(|mailboxes| mailboxes.len() as u32);
        Mail {
            wires,
            mailboxes: wiring.mailboxes.iter().flatten().map(|&mailbox| (mailbox, 0)).collect(),
            first_mailbox: counts
                .scan(0, |total, count| Some(mem::replace(total, *total + count)))
                .collect(),
            sequences: vec![0; wiring.posts.len()],
            pairs: network.lanes().all(|lane| lane.message.width == 2),
            drawn: Box::new([Letter::default(); PILE]),
            taken: Box::new([Default::default(); PILE]),
            resend: true,
            in_flight: 0,
        }
    }

    /// The most ticks ahead that anything can be due.
    pub fn reach(&self) -> u64 {
        self.wires.iter().map(patience).fold(1, u64::max)
    }

    /// Forgets the last sample.
    pub fn begin(&mut self) {
        self.sequences.fill(0);
        self.mailboxes.iter_mut().for_each(|(_, sequence)| *sequence = 0);
        self.in_flight = 0;
    }

    /// Whether no newer message has gone from a post.
    pub fn is_latest(&self, post: u32, sequence: u32) -> bool {
        self.sequences[post as usize] == sequence
    }

    /// Sends the present message of each of these posts.
    pub fn send(&mut self, posts: &[u32], shard: &mut Shard, calendar: &mut Calendar, now: u64) {
        for pile in posts.chunks(PILE) {
            self.draw_fates(pile, &shard.wiring.posts, shard.moment.sample);
            let mut filed = 0;
            while filed < pile.len() {
                let file = if self.pairs { file_own::<true> } else { file_own::<false> };
                let own = file(
                    &pile[filed..],
                    &self.drawn[filed..],
                    shard,
                    self.first_mailbox[shard.id],
                    calendar,
                    now,
                );
                self.in_flight += own as u64;
                filed += own;
                if let Some(&post) = pile.get(filed) {
                    self.send_away(post, self.drawn[filed], shard, calendar, now);
                    filed += 1;
                }
            }
        }
    }

    #[inline(never)]
    fn draw_fates(&mut self, pile: &[u32], posts: &[Post], sample: u64) {
        let (wires, sequences) = (&self.wires[..], &mut self.sequences[..posts.len()]);
        for (&index, letter) in zip(pile, &mut *self.drawn) {
            let (post, last) = (&posts[index as usize], &mut sequences[index as usize]);
            let sequence = last.wrapping_add(1);
            let (wire, fate) =
                (wire_of(wires, post), post.key.with(sample << 32 | u64::from(sequence)));
            let is_lost = wire.loss > 0.0 && fate.with(0).uniform() < wire.loss;
            let ticks = wire.delay + fate.below(wire.jitter as usize + 1) as u32;
            let due = if is_lost { LOST } else { ticks };
            (*letter, *last) = (Letter { address: post.address, sequence, due }, sequence);
        }
    }

    /// Sends a message to another shard, or loses it.
    fn send_away(
        &mut self,
        index: u32,
        letter: Letter,
        shard: &mut Shard,
        calendar: &mut Calendar,
        now: u64,
    ) {
        let post = &shard.wiring.posts[index as usize];
        if letter.due == LOST {
            shard.tally.lost += 1;
            if self.resend {
                let retry = now + patience(wire_of(&self.wires, post));
                calendar.at(retry).retries.push((index, letter.sequence));
            }
        } else {
            let letter = Letter { due: letter.due.wrapping_add(now as u32), ..letter };
            shard.outgoing[post.shard as usize].push(letter, &shard.messages[post.slot.range()]);
            shard.tally.crossed += 1;
        }
    }

    /// Enters the messages from another shard in the calendar.
    pub fn file(&mut self, parcel: &Parcel, calendar: &mut Calendar) {
        let (mut values, first_mailbox) = (&parcel.values[..], self.first_mailbox[parcel.from]);
        self.in_flight += parcel.letters.len() as u64;
        for letter in &parcel.letters {
            let address = first_mailbox + letter.address;
            let message;
            (message, values) = values.split_at(self.mailboxes[address as usize].0.slot.width());
            Envelope { address, sequence: letter.sequence }
                .post(message, &mut calendar.at(letter.due.into()).mail);
        }
    }

    /// Puts messages in their mailboxes, and shows `told` those that took one.
    pub fn deliver(
        &mut self,
        mut mail: &[f64],
        messages: &mut [f64],
        mut told: impl FnMut(&[(Mailbox, usize)]),
    ) {
        let take = if self.pairs { take::<true> } else { take::<false> };
        while !mail.is_empty() {
            let (opened, count) = take(&mut mail, &mut self.mailboxes, &mut self.taken, messages);
            self.in_flight -= opened;
            told(&self.taken[..count]);
        }
    }

    /// [Softens](soften) messages that are on their way.
    pub fn soften(&self, mail: &mut [f64]) {
        let mut start = 0;
        while let Some((Envelope { address, .. }, end)) = Envelope::read::<false>(mail, start) {
            soften(self.mailboxes[address as usize].0.slot, &mut mail[start + Envelope::SIZE..end]);
            start = end;
        }
    }
}

/// Enters messages in the calendar, up to the first that is lost or for another shard. Returns how many.
fn file_own<const PAIRS: bool>(
    pile: &[u32],
    letters: &[Letter],
    shard: &Shard,
    first_mailbox: u32,
    calendar: &mut Calendar,
    now: u64,
) -> usize {
    let (posts, messages, own) = (&shard.wiring.posts[..], &shard.messages[..], shard.id as u32);
    for (count, (&index, letter)) in zip(pile, letters).enumerate() {
        let Post { slot, shard, .. } = posts[index as usize];
        if letter.due == LOST || shard != own {
            return count;
        }
        let message = &messages[slot.offset()..slot.offset() + width::<PAIRS>(slot)];
        let bucket = calendar.at(now + u64::from(letter.due));
        Envelope { address: first_mailbox + letter.address, sequence: letter.sequence }
            .post(message, &mut bucket.mail);
    }
    pile.len()
}

/// Delivers a pile from the start of `mail`. Returns its size, and how many it lists in `taken`.
fn take<const PAIRS: bool>(
    mail: &mut &[f64],
    mailboxes: &mut [(Mailbox, u32)],
    taken: &mut [(Mailbox, usize); PILE],
    messages: &mut [f64],
) -> (u64, usize) {
    let (mut end, mut opened) = (0, 0);
    while opened < PILE as u64
        && let Some((envelope, next)) = Envelope::read::<PAIRS>(mail, end)
    {
        memory::prefetch(mailboxes, envelope.address as usize);
        (end, opened) = (next, opened + 1);
    }
    let pile;
    (pile, *mail) = mail.split_at(end);
    // Overtaking is too common to branch on, so the letters to take are listed first.
    let (mut start, mut count) = (0, 0);
    while let Some((Envelope { address, sequence }, next)) = Envelope::read::<PAIRS>(pile, start) {
        let (mailbox, newest) = &mut mailboxes[address as usize];
        memory::prefetch(messages, mailbox.slot.offset());
        let is_newer = sequence.wrapping_sub(*newest).cast_signed() > 0;
        *newest = hint::select_unpredictable(is_newer, sequence, *newest);
        taken[count % PILE] = (*mailbox, start + Envelope::SIZE);
        (start, count) = (next, count + usize::from(is_newer));
    }
    for &(Mailbox { slot, .. }, start) in &taken[..count] {
        let (place, width) = (slot.offset(), width::<PAIRS>(slot));
        vector::copy(&mut messages[place..place + width], &pile[start..start + width]);
    }
    (opened, count)
}
