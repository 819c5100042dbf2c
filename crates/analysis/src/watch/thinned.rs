//! A series of bounded length, whose items stand for more and more steps.

/// Items that each cover the same number of steps. When it is full, neighbours merge.
pub struct Thinned<T> {
    items: Vec<T>,
    /// An even number.
    capacity: usize,
    /// Takes what must not be lost from an earlier item into the one after it.
    merge: fn(&T, &mut T),
    steps_per_item: u64,
    steps_waiting: u64,
}

impl<T> Thinned<T> {
    pub fn new(capacity: usize, merge: fn(&T, &mut T)) -> Self {
        let capacity = capacity.max(2) & !1;
        Thinned { items: Vec::new(), capacity, merge, steps_per_item: 1, steps_waiting: 0 }
    }

    /// Counts a step, and adds an item for it and those before it if one is due.
    pub fn step(&mut self, item: impl FnOnce() -> T) {
        self.steps_waiting += 1;
        if self.steps_waiting == self.steps_per_item {
            self.flush(item);
        }
    }

    /// Adds an item if any steps have none yet.
    pub fn flush(&mut self, item: impl FnOnce() -> T) {
        if std::mem::take(&mut self.steps_waiting) == 0 {
            return;
        }
        self.items.push(item());
        if self.items.len() == self.capacity {
            let mut items = std::mem::take(&mut self.items).into_iter();
            while let Some((earlier, mut later)) = items.next().zip(items.next()) {
                (self.merge)(&earlier, &mut later);
                self.items.push(later);
            }
            self.steps_per_item *= 2;
        }
    }

    pub fn into_items(self) -> Vec<T> {
        self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_short_and_even_and_loses_no_step() {
        for steps in 0..200 {
            let mut thinned = Thinned::<u64>::new(8, |earlier, later| *later += earlier);
            let mut waiting = 0;
            for _ in 0..steps {
                waiting += 1;
                thinned.step(|| std::mem::take(&mut waiting));
            }
            thinned.flush(|| waiting);
            let items = thinned.into_items();
            assert!(items.len() < 8 && items.iter().sum::<u64>() == steps);
            assert!(items.iter().rev().skip(1).all(|&item| item == items[0]));
        }
    }
}
