//! Stored samples, and the transforms that run as each is read.

use std::sync::Arc;

use isocortex_core::{
    model::{Data, Patches, Transform},
    samples::{Sample, Samples, Shape},
};
use isocortex_kernels::{Key, memory, vector};

use super::{
    fault,
    labels::{Classes, Label},
    raw::{Places, Raw},
    store::{Store, add_reals},
    transform::{self, shape_after},
};
use crate::Result;

/// A row of at least this many numbers, if they make a square, is taken for a square image.
const SMALLEST_IMAGE: usize = 25;

/// Samples of one shape, with their labels. Clones and subsets share the numbers.
#[derive(Clone)]
pub struct Dataset {
    origin: Arc<Origin>,
    store: Arc<Store>,
    items: Vec<Item>,
    /// If the items are patches of what is stored, how they are drawn.
    patches: Option<(Patches, Key)>,
    steps: Vec<(Transform, Key)>,
}

/// What is known of the samples as they were read.
struct Origin {
    places: Places,
    labels: Vec<f64>,
    /// How many labels each has.
    width: usize,
    classes: Classes,
    headings: Vec<String>,
    checksum: u32,
}

#[derive(Clone, Copy)]
struct Item {
    /// Its index in the store.
    stored: u32,
    /// The index of the sample that it came from.
    source: u32,
    /// What its random numbers are keyed by, so that they do not depend on the subset.
    id: u32,
}

impl Dataset {
    pub(super) fn new(raw: Raw, data: &Data, uses: &[Label], key: Key) -> Result<Self> {
        let Raw { mut store, labels, places, headings } = raw;
        for (first, shape) in store.shapes_mut() {
            let side = shape.count().isqrt();
            *shape = match data.shape {
                Some(size) if size.count() == shape.rows * shape.columns => {
                    Shape { rows: size.rows, columns: size.columns, ..*shape }
                }
                Some(size) => {
                    let cause = format!("the sample is {shape}, and `data.shape` is {size}");
                    return Err(fault(places.of(first, false), cause));
                }
                None if *shape == Shape::plane(1, side * side) && side * side >= SMALLEST_IMAGE => {
                    Shape::plane(side, side)
                }
                None => *shape,
            };
        }
        let width = labels.numbers.len() / store.count();
        let resolved = labels.resolve(width, uses, data);
        let (labels, classes) =
            resolved.map_err(|(sample, error)| error.in_file(places.of(sample, true)))?;
        let mut checksum = flate2::Crc::new();
        store.add_to(&mut checksum);
        add_reals(&labels, &mut checksum);
        let mut dataset = Dataset {
            origin: Arc::new(Origin {
                places,
                labels,
                width,
                classes,
                headings,
                checksum: checksum.sum(),
            }),
            items: (0..store.count() as u32)
                .map(|id| Item { stored: id, source: id, id })
                .collect(),
            store: Arc::new(store),
            patches: None,
            steps: Vec::new(),
        };
        for (index, transform) in data.transforms.iter().enumerate() {
            dataset.add(transform, key.with(index as u64))?;
        }
        let first = dataset.shape();
        dataset.check_shapes(|shape| match shape == first {
            true => Ok(shape),
            false => Err(format!("this sample is {shape}, and the first is {first}")),
        })?;
        Ok(dataset)
    }

    /// The names of the classes of one of a sample's labels, unless it is a plain number.
    pub fn classes(&self, label: usize) -> &[String] {
        self.origin.classes.get(label).and_then(Option::as_deref).unwrap_or_default()
    }

    /// Lists the classes in `data`, so that other samples are numbered alike.
    pub fn list_classes(&self, data: &mut Data) {
        let mut lists = self.origin.classes.iter().flatten();
        match lists.next() {
            Some(first) if data.classes_by_label.is_empty() && lists.all(|list| list == first) => {
                data.classes.clone_from(first);
            }
            Some(_) => {
                let lists = self.origin.classes.iter().cloned().map(Option::unwrap_or_default);
                data.classes_by_label = lists.collect();
            }
            None => {}
        }
    }

    /// The heading of each number of a sample as it was read, if its file has them.
    pub fn headings(&self) -> &[String] {
        &self.origin.headings
    }

    /// A checksum of the numbers and labels as they were read.
    pub fn checksum(&self) -> u32 {
        self.origin.checksum
    }

    /// The samples to learn from and those held out, as `data` divides them.
    pub fn split(&self, data: &Data) -> Result<(Dataset, Option<Dataset>)> {
        let Some(rest @ 1..) = self.count().checked_sub(data.held_out) else {
            let cause =
                format!("`held_out` is {}, of only {} samples", data.held_out, self.count());
            return Err(crate::Error::new(cause));
        };
        let kept = data.limit.map_or(rest, |limit| limit.min(rest));
        Ok((
            self.draw(data.held_out, kept),
            (data.held_out > 0).then(|| self.draw(0, data.held_out)),
        ))
    }

    /// Up to `count` samples, after the first `skipped`, of one shuffle that no seed changes: files
    /// are often sorted by class. They keep their order.
    #[must_use]
    pub fn draw(&self, skipped: usize, count: usize) -> Dataset {
        let mut subset = self.clone();
        if count < self.count() {
            subset.items.sort_unstable_by_key(|item| Key::new(item.id.into()).bits());
            subset.items = subset.items[skipped..][..count].to_vec();
            subset.items.sort_unstable_by_key(|item| item.id);
        }
        subset
    }

    fn add(&mut self, transform: &Transform, key: Key) -> Result {
        self.check_shapes(|shape| shape_after(transform, shape))?;
        match *transform {
            Transform::Patches(ref patches) => {
                self.settle()?;
                let images = std::mem::take(&mut self.items);
                let image =
                    |id: u32| images[key.named("image").with(id.into()).below(images.len())];
                self.items = (0..patches.count as u32).map(|id| Item { id, ..image(id) }).collect();
                self.patches = Some((patches.clone(), key));
            }
            Transform::DropFaint(share) => {
                let mut sample = Sample::default();
                let length = |item: &Item| {
                    self.read_item(*item, &mut sample);
                    transform::length(&sample.values)
                };
                let lengths: Vec<_> = self.items.iter().map(length).collect();
                let median =
                    *lengths.clone().select_nth_unstable_by(lengths.len() / 2, f64::total_cmp).1;
                let mut lengths = lengths.into_iter();
                self.items
                    .retain(|_| !lengths.next().is_some_and(|length| length < share * median));
            }
            _ => self.steps.push((transform.clone(), key)),
        }
        match transform {
            // Too costly to do again in every epoch.
            Transform::DifferenceOfGaussians(..) | Transform::Whiten(_) => self.settle(),
            _ => Ok(()),
        }
    }

    /// Stores the samples as the transforms so far leave them.
    fn settle(&mut self) -> Result {
        if self.steps.is_empty() && self.patches.is_none() {
            return Ok(());
        }
        let (mut store, mut sample) = (Store::default(), Sample::default());
        for index in 0..self.items.len() {
            let shape = self.read_item(self.items[index], &mut sample);
            store.push(&sample.values, shape).map_err(|error| error.in_file(self.place(index)))?;
            self.items[index].stored = index as u32;
        }
        (self.store, self.patches, self.steps) = (Arc::new(store), None, Vec::new());
        Ok(())
    }

    fn check_shapes(&self, check: impl Fn(Shape) -> Result<Shape, String>) -> Result {
        let mut last = None;
        for (index, item) in self.items.iter().enumerate() {
            let (_, stored) = self.store.find(item.stored as usize);
            if last.replace(stored) != Some(stored) {
                check(self.transformed(stored)).map_err(|cause| fault(self.place(index), cause))?;
            }
        }
        Ok(())
    }

    /// The shape that the transforms give a stored sample.
    fn transformed(&self, stored: Shape) -> Shape {
        let patch = |(patches, _): &(Patches, Key)| Shape {
            rows: patches.size.rows,
            columns: patches.size.columns,
            ..stored
        };
        self.steps.iter().fold(self.patches.as_ref().map_or(stored, patch), |shape, (step, _)| {
            shape_after(step, shape).expect("every shape was checked")
        })
    }

    #[inline]
    fn read_item(&self, item: Item, sample: &mut Sample) -> Shape {
        let (stored, id) = (item.stored as usize, item.id.into());
        let shape = match &self.patches {
            Some((patches, key)) => {
                transform::read_patch(patches, &self.store, stored, key.with(id), sample)
            }
            None => {
                let (start, shape) = self.store.find(stored);
                sample.values.resize(shape.count(), 0.0);
                self.store.copy(start, &mut sample.values);
                shape
            }
        };
        self.steps
            .iter()
            .fold(shape, |shape, (step, key)| transform::apply(step, key.with(id), sample, shape))
    }
}

impl Samples for Dataset {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn shape(&self) -> Shape {
        self.transformed(self.store.find(self.items[0].stored as usize).1)
    }

    fn read(&self, index: usize, sample: &mut Sample) {
        self.read_item(self.items[index], sample);
    }

    fn read_into(&self, index: usize, room: &mut Sample, into: &mut [f64]) {
        if self.patches.is_none() && self.steps.is_empty() {
            return self.store.copy(self.store.find(self.items[index].stored as usize).0, into);
        }
        self.read(index, room);
        vector::copy(into, &room.values);
    }

    fn expect(&self, indices: &[u32]) {
        let &[next, later, ..] = indices else { return };
        memory::prefetch(&self.items, later as usize);
        let Item { stored, source, .. } = self.items[next as usize];
        memory::prefetch(&self.origin.labels, source as usize * self.origin.width);
        if self.patches.is_none() {
            self.store.expect(stored as usize);
        }
    }

    fn labels(&self, index: usize) -> &[f64] {
        let Origin { labels, width, .. } = &*self.origin;
        &labels[self.items[index].source as usize * width..][..*width]
    }

    fn place(&self, index: usize) -> String {
        self.origin.places.of(self.items[index].source as usize, false)
    }

    fn place_of_labels(&self, index: usize) -> String {
        self.origin.places.of(self.items[index].source as usize, true)
    }
}
