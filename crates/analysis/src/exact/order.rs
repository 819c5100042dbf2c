//! The search for an order of elimination that keeps cliques small.
//!
//! No one rule wins everywhere: least fill is best on pedigrees and diagnostic networks, and a
//! sweep from one side on grids. So several are tried, for as long as that is cheap beside the
//! inference that it may save.

use std::{cmp::Reverse, collections::BinaryHeap};

use isocortex_kernels::Key;
use rustc_hash::FxHashSet;

/// Looking at one pair of variables costs about as much as this many entries of a clique. With a
/// margin, so that the search stays the smaller part.
const ENTRIES_PER_STEP: f64 = 8.0;
/// The most steps to spend on further tries: a few tenths of a second.
const MOST_STEPS: f64 = 4e7;
/// Further tries are not expected to shrink the cliques by more than this factor.
const MOST_GAIN: f64 = 1e3;
/// A variable with more neighbours than this cannot be eliminated yet, on any machine.
const MOST_NEIGHBOURS: usize = 62;

/// An order, with the entries of all its cliques together.
pub struct Order {
    pub variables: Vec<usize>,
    pub entries: f64,
}

enum Rule {
    /// The fewest new edges, each weighted by its states or not, with this much noise.
    Fill { weighted: bool, noise: f64 },
    /// The smallest clique.
    Size,
    /// By this rank.
    Given(Vec<usize>),
}

/// The best order found for the variables that have several states, unless every one tried has
/// more than `hopeless` entries. The search is short if the plain rules are far from `affordable`.
pub fn search<'a>(
    states: &[usize],
    scopes: impl Iterator<Item = &'a [usize]>,
    (affordable, hopeless): (f64, f64),
) -> Option<Order> {
    let mut graph = Graph {
        neighbours: vec![Vec::new(); states.len()],
        degrees: vec![0; states.len()],
        gone: states.iter().map(|&count| count < 2).collect(),
        ..Graph::default()
    };
    for scope in scopes {
        if scope.len() > MOST_NEIGHBOURS {
            return None;
        }
        pairs(scope).for_each(|(a, b)| _ = graph.join(a, b));
    }
    let (mut best, mut steps) = (None::<Order>, 0.0);
    for attempt in 0.. {
        let rule = match attempt {
            0 | 1 => Rule::Fill { weighted: attempt == 0, noise: 0.0 },
            2 => Rule::Given((0..states.len()).collect()),
            3 => Rule::Given(graph.sweep()),
            4 => Rule::Size,
            _ => Rule::Fill { weighted: attempt % 2 == 0, noise: 0.25 * (attempt % 3) as f64 },
        };
        let bound = best.as_ref().map_or(hopeless, |best| best.entries);
        let mut copy = graph.clone();
        best = copy.eliminate(states, &rule, Key::new(attempt), bound).or(best);
        steps += (copy.steps + 20 * states.len()) as f64;
        let stake = best.as_ref().map_or(f64::INFINITY, |best| best.entries);
        let out_of_time = steps > MOST_STEPS || (best.is_none() && attempt >= 4);
        let out_of_reach = best.is_some() && stake > affordable * MOST_GAIN;
        if steps * ENTRIES_PER_STEP >= stake || ((out_of_time || out_of_reach) && attempt >= 3) {
            break;
        }
    }
    best
}

fn pairs(items: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    items.iter().enumerate().flat_map(|(i, &a)| items[..i].iter().map(move |&b| (a, b)))
}

/// Which variables share a factor. Lists of neighbours may still hold some that are gone.
#[derive(Clone, Default)]
struct Graph {
    neighbours: Vec<Vec<usize>>,
    degrees: Vec<usize>,
    edges: FxHashSet<u64>,
    gone: Vec<bool>,
    steps: usize,
}

fn edge(a: usize, b: usize) -> u64 {
    (a.min(b) as u64) << 32 | a.max(b) as u64
}

impl Graph {
    /// Returns whether the edge is new.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let new = self.edges.insert(edge(a, b));
        for (from, to) in [(a, b), (b, a)].into_iter().filter(|_| new) {
            self.neighbours[from].push(to);
            self.degrees[from] += 1;
        }
        new
    }

    /// Each variable's place in a breadth-first walk from the far end of its part of the graph.
    fn sweep(&self) -> Vec<usize> {
        let walk = |start: usize, seen: &mut [bool]| {
            let (mut visited, mut next) = (vec![start], 0);
            seen[start] = true;
            while let Some(&variable) = visited.get(next) {
                let around = self.neighbours[variable].iter();
                visited.extend(around.filter(|&&other| !std::mem::replace(&mut seen[other], true)));
                next += 1;
            }
            visited
        };
        let (mut scouted, mut seen) = (self.gone.clone(), self.gone.clone());
        let mut ranks = vec![0; seen.len()];
        for start in 0..ranks.len() {
            if !seen[start] {
                let far = walk(start, &mut scouted).pop().unwrap_or(start);
                let visited = walk(far, &mut seen).into_iter().enumerate();
                visited.for_each(|(rank, variable)| ranks[variable] = rank);
            }
        }
        ranks
    }

    /// What `rule` holds against eliminating `variable` now, and the entries of its clique.
    fn score(&mut self, variable: usize, states: &[usize], rule: &Rule) -> (f64, f64) {
        if self.degrees[variable] > MOST_NEIGHBOURS {
            return (f64::INFINITY, f64::INFINITY);
        }
        self.neighbours[variable].retain(|&other| !self.gone[other]);
        let around = &self.neighbours[variable];
        let size = around.iter().chain([&variable]).map(|&v| states[v] as f64).product();
        self.steps += 10 + around.len();
        let score = match rule {
            Rule::Given(ranks) => ranks[variable] as f64,
            Rule::Size => size,
            Rule::Fill { weighted, .. } => {
                self.steps += around.len() * around.len() / 2;
                let missing = pairs(around).filter(|&(a, b)| !self.edges.contains(&edge(a, b)));
                missing
                    .map(|(a, b)| if *weighted { states[a] * states[b] } else { 1 })
                    .sum::<usize>() as f64
            }
        };
        (score, size)
    }

    /// Eliminates greedily, and gives up once the cliques have more than `bound` entries.
    fn eliminate(&mut self, states: &[usize], rule: &Rule, key: Key, bound: f64) -> Option<Order> {
        let noise = if let Rule::Fill { noise, .. } = rule { *noise } else { 0.0 };
        // The bits of numbers that are not negative sort as the numbers do.
        let entry = |variable: usize, (score, size): (f64, f64)| {
            let luck = key.with(variable as u64).uniform();
            let keys = [score * (1.0 + noise * luck), size * (1.0 + luck)];
            Reverse((keys.map(|key| (key as f32).to_bits()), variable))
        };
        let mut scores: Vec<_> = (0..states.len()).map(|v| self.score(v, states, rule)).collect();
        let open = (0..states.len()).filter(|&variable| !self.gone[variable]);
        let mut heap: BinaryHeap<_> = open.map(|v| entry(v, scores[v])).collect();
        let mut order = Order { variables: Vec::new(), entries: 0.0 };
        let mut touched = Vec::new();
        while let Some(next @ Reverse((_, variable))) = heap.pop() {
            if self.gone[variable] || next != entry(variable, scores[variable]) {
                continue;
            }
            order.variables.push(variable);
            order.entries += scores[variable].1;
            if order.entries > bound {
                return None;
            }
            self.gone[variable] = true;
            let around = std::mem::take(&mut self.neighbours[variable]);
            self.steps += around.len() * around.len() / 2;
            for (a, b) in pairs(&around) {
                if self.join(a, b)
                    && let Rule::Fill { weighted, .. } = rule
                {
                    // Whoever neighbours both now lacks one edge less.
                    let (few, many) =
                        if self.degrees[a] < self.degrees[b] { (a, b) } else { (b, a) };
                    self.steps += self.neighbours[few].len();
                    for &other in self.neighbours[few].iter().filter(|&&other| !self.gone[other]) {
                        if self.edges.contains(&edge(other, many)) {
                            let weight = if *weighted { states[a] * states[b] } else { 1 };
                            scores[other].0 -= weight as f64;
                            touched.push(other);
                        }
                    }
                }
            }
            for &other in &around {
                self.edges.remove(&edge(variable, other));
                self.degrees[other] -= 1;
                scores[other] = self.score(other, states, rule);
            }
            touched.extend(around);
            touched.sort_unstable();
            touched.dedup();
            heap.extend(touched.drain(..).map(|other| entry(other, scores[other])));
        }
        Some(order)
    }
}
