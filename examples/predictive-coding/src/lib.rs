//! A predictive-coding column, after Rao and Ballard (1999).

use isocortex::{ModelError, Network, actor::*, model::Rate, ndarray::*, network::Sheet};

/// A column whose activity r explains its input x as Uᵀr, and stays near the prediction p from
/// above: r minimises |x − Uᵀr|² + trust·|r − p|². It sends r up, and Uᵀr down.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predictive {
    units: usize,
    trust: f64,
    rate: Rate,
}

impl Kind for Predictive {
    fn size(&self) -> usize {
        self.units
    }
    fn message(&self, route: Route) -> Result<Message, ModelError> {
        let about = if route.role == Role::Below { route.peer } else { route.area };
        Ok(Message::each(Payload::Values, about.kind.size()))
    }
    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        block_of::<Coder>()
    }
    fn check(&self) -> Result<(), ModelError> {
        ModelError::require((1..=4096).contains(&self.units), "units", "must be 1 to 4096")?;
        ModelError::require(self.trust > 0.0, "trust", "must be above 0")?;
        self.rate.check("rate", 0.0..=1.0)
    }
}

struct Coder {
    kind: Predictive,
    basis: Array2<f64>,
    activity: Vec<f64>,
    error: Array1<f64>,
}

impl Column for Coder {
    type Kind = Predictive;

    fn new(kind: &Predictive, site: &Site) -> Result<Self, ModelError> {
        let below = site.inputs.iter().filter(|port| port.role == Role::Below);
        let shape = (kind.units, below.map(|port| port.message.width).sum());
        let mut random = site.weight_key().stream();
        let basis = Array2::from_shape_simple_fn(shape, || 0.4 * (random.draw().uniform() - 0.5));
        Ok(Coder { kind: kind.clone(), basis, activity: vec![0.0; kind.units], error: array![] })
    }
    fn fire(&mut self, _: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        let Coder { kind: Predictive { units, trust, .. }, basis, activity: r, error } = self;
        (*r, *error) = (vec![0.0; *units], inbox.from(Role::Below).flatten().copied().collect());
        // Coordinate descent from zero, so that the answer depends on the inbox alone.
        for (unit, row) in (0..10).flat_map(|_| basis.rows().into_iter().enumerate()) {
            let p: f64 = inbox.from(Role::Above).filter_map(|p| p.get(unit)).sum();
            let step = (row.dot(error) + *trust * (p - r[unit])) / (row.dot(&row) + *trust);
            r[unit] += step;
            error.scaled_add(-step, &row);
        }
        let prediction = aview1(r).dot(basis);
        outbox.to(Role::Below).flatten().zip(prediction).for_each(|(to, x)| *to = x);
        outbox.to(Role::Above).for_each(|to| to.copy_from_slice(r));
        outbox.to(Role::Beside).for_each(|to| to.copy_from_slice(r));
        Activity::Settled
    }
    fn learn(&mut self, me: Local, _: Inbox) {
        // Hebbian in activity and error; rows are kept no longer than 1.
        for (mut row, activity) in self.basis.rows_mut().into_iter().zip(&self.activity) {
            row.scaled_add(self.kind.rate.at(me.moment.progress) * activity, &self.error);
            row /= row.dot(&row).sqrt().max(1.0);
        }
    }
    fn belief(&self) -> &[f64] {
        &self.activity
    }
    fn reset(&mut self) {
        self.activity.fill(0.0);
    }
    fn weights(&mut self, visit: &mut Visitor) {
        visit("basis", self.basis.view_mut().into_dyn());
    }
}
