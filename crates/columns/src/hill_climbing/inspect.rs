//! What a climbing column tells probes, pictures and checkpoints.

use isocortex_core::{
    actor::{Inbox, Owner, Visitor},
    network::Pathway,
};
use ndarray::Array2;

use super::{Evidence, HillClimbing, LOG_ZERO};

impl HillClimbing {
    pub(super) fn named_variable(
        &mut self,
        index: usize,
        name: &str,
        inbox: Inbox,
    ) -> Option<Vec<f64>> {
        let column = &self.columns[index];
        Some(match name {
            "state" => vec![column.state? as f64],
            "wins" if !column.habits.wins.is_empty() => column.habits.wins.clone(),
            "log_p" => vec![self.log_probability(index, inbox)?],
            "b" => {
                let mut belief = vec![0.0; column.states];
                column.belief(&mut belief);
                belief
            }
            _ => return None,
        })
    }

    /// The column's term of the logarithm of the joint probability: the factors that it counts,
    /// at its own state and those in its inbox.
    fn log_probability(&mut self, index: usize, inbox: Inbox) -> Option<f64> {
        let column = &self.columns[index];
        let state = column.state?;
        let mut family = vec![0.0; column.states];
        column.family.score(inbox.slice(0..column.parents), &mut self.room.spare, &mut family);
        let mut terms = vec![family[state]];
        terms.extend(column.bias.get(state));
        if let Evidence::Soft(weights) = &column.evidence {
            terms.push(weights[state]);
        }
        for (neighbour, theirs) in column.neighbours(inbox).filter(|(n, _)| n.counts) {
            terms.extend(theirs.map(|theirs| neighbour.agreement(state, theirs)));
        }
        for (ports, children) in column.children().filter(|(_, children)| !children.shares) {
            let field = &self.fields[children.field];
            for (&place, message) in children.places.iter().zip(inbox.slice(ports).iter()) {
                let seen =
                    children.state(message, field.states).filter(|_| field.kept[place as usize]);
                terms.extend(seen.map(|seen| field.probability(place as usize, seen, state).ln()));
            }
        }
        // No product of a few true probabilities comes near what a zero costs.
        let exact = |term: f64| if term < LOG_ZERO / 2.0 { f64::NEG_INFINITY } else { term };
        Some(terms.into_iter().map(exact).sum())
    }

    /// The tables of a connection that has been pruned are zero.
    pub(super) fn tables_on(&self, index: usize, link: &Pathway) -> Option<Array2<f64>> {
        let column = &self.columns[index];
        let (_, children) = column.children().find(|(_, children)| children.link == link.id)?;
        let field = &self.fields[children.field];
        let shape = (column.states, children.places.len() * field.states);
        Some(Array2::from_shape_fn(shape, |(unit, at)| {
            let place = children.places[at / field.states] as usize;
            if field.kept[place] { field.probability(place, at % field.states, unit) } else { 0.0 }
        }))
    }

    pub(super) fn visit_weights(&mut self, owner: Owner, visit: &mut Visitor) {
        if self.besom.is_none() {
            return;
        }
        match owner {
            Owner::Shared => self.shared.iter().for_each(|&(_, at)| self.fields[at].visit(visit)),
            Owner::Column(index) => {
                let column = &mut self.columns[index];
                for (_, children) in column.children() {
                    let field = &mut self.fields[children.field];
                    if !field.shared {
                        field.visit(visit);
                    }
                }
                column.habits.visit(visit);
            }
        }
    }
}
