//! What is due at each coming tick: a ring of buckets, ten times faster than a heap.

/// What is due at one tick.
#[derive(Default)]
pub struct Bucket {
    /// Messages that arrive, each after its envelope.
    pub mail: Vec<f64>,
    /// Lost messages to send again: their post and sequence number.
    pub retries: Vec<(u32, u32)>,
    /// Columns whose clock strikes.
    pub firings: Vec<u32>,
}

pub struct Calendar {
    ring: Vec<Option<Box<Bucket>>>,
    /// Emptied buckets. Reusing them keeps memory to what is due, however long the ring.
    #[expect(clippy::vec_box, reason = "the boxes go back into the ring")]
    spare: Vec<Box<Bucket>>,
    occupied: usize,
}

impl Calendar {
    /// A calendar that can look `reach` ticks ahead.
    pub fn new(reach: u64) -> Self {
        let ring = (0..(reach + 1).next_power_of_two()).map(|_| None).collect();
        Calendar { ring, spare: Vec::new(), occupied: 0 }
    }

    #[inline(always)]
    fn place(&self, tick: u64) -> usize {
        tick as usize & (self.ring.len() - 1)
    }

    /// The bucket of `tick`, of which only the low bits matter.
    #[inline(always)]
    pub fn at(&mut self, tick: u64) -> &mut Bucket {
        let place = self.place(tick);
        self.ring[place].get_or_insert_with(|| {
            self.occupied += 1;
            self.spare.pop().unwrap_or_default()
        })
    }

    /// The first tick from `now` on at which something is due.
    pub fn next(&self, now: u64) -> Option<u64> {
        let reach = if self.occupied == 0 { 0 } else { self.ring.len() as u64 };
        (now..now + reach).find(|&tick| self.ring[self.place(tick)].is_some())
    }

    pub fn take(&mut self, tick: u64) -> Option<Box<Bucket>> {
        let place = self.place(tick);
        self.ring[place].take().inspect(|_| self.occupied -= 1)
    }

    pub fn recycle(&mut self, mut bucket: Box<Bucket>) {
        bucket.mail.clear();
        bucket.retries.clear();
        bucket.firings.clear();
        self.spare.push(bucket);
    }

    pub fn buckets(&mut self) -> impl Iterator<Item = &mut Bucket> {
        self.ring.iter_mut().flatten().map(|bucket| &mut **bucket)
    }

    pub fn clear(&mut self) {
        for tick in 0..self.ring.len() as u64 {
            if let Some(bucket) = self.take(tick) {
                self.recycle(bucket);
            }
        }
    }
}
