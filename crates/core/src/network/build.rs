//! From a [`Model`] to a [`Network`].

use std::{collections::HashMap, sync::Arc};

use petgraph::graph::{DiGraph, NodeIndex};

use super::{Lane, Network, Pathway, Sheet, field::Geometry};
use crate::{
    Model, ModelError, Path, Registry,
    actor::{Kind, Message, Payload, Route},
    model::{Area, Clock, Flow, Lateral, Link, MAX_COLUMNS, Recognition, Size, Vertical, Wire},
    wiring::Slot,
};

type Result<T = ()> = std::result::Result<T, ModelError>;

/// How many pathways already join a (source, target, is vertical) triple.
type Repeats = HashMap<(usize, usize, bool), u64>;

impl Network {
    /// Checks `model` and resolves its names and kinds.
    pub fn new(model: Model, registry: &Registry) -> Result<Self> {
        model.run.check().map_err(|error| error.under(Path::of("run")))?;
        let mut network = Network {
            model: Model { run: model.run.clone(), ..Model::default() },
            areas: Vec::new(),
            by_name: HashMap::new(),
            pathways: Vec::new(),
            hierarchy: DiGraph::new(),
            order: Vec::new(),
            events: Vec::new(),
            recognition: Recognition::Marginals,
        };
        network.add_areas(&model, registry)?;
        network.check_names()?;
        network.add_pathways(&model)?;
        network.check_acyclic()?;
        let levels = model.areas.values().map(|area| area.level);
        network.arrange(&model.nodes.values().map(|_| None).chain(levels).collect::<Vec<_>>());
        network.model = model;
        network.choose_recognition();
        network.agree_messages()?;
        for area in &network.areas {
            area.kind.check_links(&network, area).map_err(|error| area.fault(error))?;
        }
        network.events = network.timeline()?;
        network.check_probes()?;
        network.model.data.check().map_err(|error| error.under(Path::of("data")))?;
        network.course()?;
        Ok(network)
    }

    fn add_areas(&mut self, model: &Model, registry: &Registry) -> Result {
        for (name, node) in &model.nodes {
            self.add_area(name, registry.node(node), None)?;
        }
        for (name, area) in &model.areas {
            let path = || Path::of("areas").field(name);
            area.clock.check().map_err(|error| error.under(path()))?;
            let kind = registry.build(&area.column).map_err(|e| e.under(path().field("column")))?;
            self.add_area(name, kind, Some(area))?;
        }
        if self.areas.is_empty() {
            return Err(ModelError::new("the network is empty").help("give it `nodes` or `areas`"));
        }
        Ok(())
    }

    fn add_area(&mut self, name: &str, kind: Arc<dyn Kind>, area: Option<&Area>) -> Result {
        let sheet = Sheet {
            id: self.areas.len(),
            name: name.to_owned(),
            grid: area.map_or(Size::default(), |area| area.grid),
            wrap: area.is_some_and(|area| area.wrap),
            clock: area.map_or(Clock::default(), |area| area.clock),
            level: 0,
            kind,
            first: self.columns(),
            is_node: area.is_none(),
            weight_key: self.weight_key().named("area").named(name),
            run_key: self.run_key().named("area").named(name),
        };
        if self.by_name.insert(name.to_owned(), sheet.id).is_some() {
            return Err(sheet.path().error(format!("`{name}` is both a node and an area")));
        }
        let fits = (1..=MAX_COLUMNS - sheet.first).contains(&sheet.count());
        let limit = format_args!("must hold at least 1 column, and a model at most {MAX_COLUMNS}");
        ModelError::require(fits, "grid", limit).map_err(|error| error.under(sheet.path()))?;
        sheet.kind.check().map_err(|error| sheet.fault(error))?;
        self.hierarchy.add_node(());
        self.areas.push(sheet);
        Ok(())
    }

    fn add_pathways(&mut self, model: &Model) -> Result {
        let mut repeats = Repeats::new();
        let implied = Arc::new(Link::Vertical(Vertical::default()));
        for (child, node) in model.nodes.values().enumerate() {
            let factors = node.factors.iter().enumerate();
            let lists = factors.map(|(index, factor)| (Some(index), &factor.with));
            for (factor, names) in std::iter::once((None, &node.given)).chain(lists) {
                let parents = self.resolve_parents(child, names).map_err(|error| {
                    let path = self.areas[child].path();
                    error.under(match factor {
                        Some(index) => path.field("factors").index(index).field("with"),
                        None => path.field("given"),
                    })
                })?;
                for parent in parents {
                    self.add_pathway((child, parent), implied.clone(), None, &mut repeats)?;
                }
            }
        }
        for (index, link) in model.links.iter().enumerate() {
            self.resolve_ends(link)
                .and_then(|ends| {
                    self.add_pathway(ends, link.clone().into(), Some(index), &mut repeats)
                })
                .map_err(|error| error.under(Path::of("links").index(index)))?;
        }
        Ok(())
    }

    fn resolve_parents(&self, child: usize, names: &[String]) -> Result<Vec<usize>> {
        let mut seen = std::collections::HashSet::new();
        let mut resolve = |name: &String| match self.area(name)? {
            parent if parent.id == child => {
                Err(ModelError::new(format!("`{name}` is its own parent, which is a cycle")))
            }
            parent if !seen.insert(parent.id) => {
                Err(ModelError::new(format!("`{name}` is listed twice")))
            }
            parent => Ok(parent.id),
        };
        let placed =
            |(at, name)| resolve(name).map_err(|error| error.under(Path::default().index(at)));
        names.iter().enumerate().map(placed).collect()
    }

    fn resolve_ends(&self, link: &Link) -> Result<(usize, usize)> {
        let id = |name: &str, path: Path| {
            Ok(self.area(name).map_err(|e| e.under(path))?.id) as Result<_>
        };
        let ends = match link {
            Link::Vertical(Vertical { below, above, .. }) => {
                let ends = (id(below, Path::of("below"))?, id(above, Path::of("above"))?);
                let cycle = "cannot be the area below too, which would be a cycle";
                ModelError::require(ends.0 != ends.1, "above", cycle)?;
                ends
            }
            Link::Lateral(Lateral { within, between, from, to, back, .. }) => {
                let two_areas = between.as_ref().is_some_and(|(a, b)| a != b);
                ModelError::require(
                    back.is_none() || two_areas,
                    "back",
                    "needs `between` two areas",
                )?;
                match (within, between, from, to) {
                    (Some(area), None, None, None) => {
                        let area = id(area, Path::of("within"))?;
                        (area, area)
                    }
                    (None, Some((a, b)), None, None) => {
                        (id(a, Path::of("between").index(0))?, id(b, Path::of("between").index(1))?)
                    }
                    (None, None, Some(from), Some(to)) => {
                        (id(from, Path::of("from"))?, id(to, Path::of("to"))?)
                    }
                    _ => {
                        let message = "give one of `within`, `between`, or `from` with `to`";
                        return Err(ModelError::new(message));
                    }
                }
            }
        };
        Ok(ends)
    }

    fn add_pathway(
        &mut self,
        (source, target): (usize, usize),
        link: Arc<Link>,
        written: Option<usize>,
        repeats: &mut Repeats,
    ) -> Result {
        let (below, above) = (&self.areas[source], &self.areas[target]);
        if let Some(gain) = link.gain() {
            ModelError::require(gain.abs() <= 1e6, "gain", "must be between -1e6 and 1e6")?;
            let activity = below.kind.states().is_none();
            ModelError::require(activity, "gain", "is for activity, not for probabilities")?;
        }
        let vertical = matches!(*link, Link::Vertical(_));
        let repeat = repeats.entry((source, target, vertical)).or_default();
        *repeat += 1;
        let name = |key: isocortex_kernels::Key| {
            key.named(&below.name).named(&above.name).with(vertical.into()).with(*repeat)
        };
        let same = source == target;
        let mut pathway = Pathway {
            id: self.pathways.len(),
            source,
            target,
            link,
            written,
            forward: None,
            backward: None,
            key: name(self.weight_key()),
            run_key: name(self.run_key()),
            geometry: Geometry {
                source: below.grid,
                target: above.grid,
                wrap: below.wrap,
                same,
                mutual: false,
            },
        };
        pathway.geometry.mutual = same && !pathway.is_one_way();
        pathway.geometry.check(pathway.field()).map_err(|error| error.under(Path::of("field")))?;

        let wires = match &*pathway.link {
            Link::Vertical(Vertical { flow, up, down, .. }) => {
                [(*flow != Flow::Down, "up", *up), (*flow != Flow::Up, "down", *down)]
            }
            Link::Lateral(Lateral { wire, back, from, .. }) => {
                [(true, "wire", *wire), (from.is_none() && !same, "back", back.unwrap_or(*wire))]
            }
        };
        let lane = |forward: bool, (exists, field, wire): (bool, &str, Wire)| -> Result<_> {
            wire.check().map_err(|error| error.under(Path::of(field)))?;
            let (from, to) = if forward { (source, target) } else { (target, source) };
            Ok(exists.then(|| Lane {
                id: 2 * pathway.id + usize::from(!forward),
                from,
                to,
                role: pathway.role_from(forward),
                message: Message::each(Payload::Values, 0),
                wire: self.settings().applied_to(wire),
            }))
        };
        (pathway.forward, pathway.backward) = (lane(true, wires[0])?, lane(false, wires[1])?);
        self.hierarchy.add_edge(NodeIndex::new(source), NodeIndex::new(target), ());
        self.pathways.push(pathway);
        Ok(())
    }

    fn choose_recognition(&mut self) {
        let random = |area: usize| self.areas[area].kind.states().is_some();
        let mixed = self.pathways.iter().any(|link| random(link.source) != random(link.target));
        let climbs = mixed || self.model.learned.is_some();
        let default = if climbs { Recognition::HillClimbing } else { Recognition::Marginals };
        self.recognition = self.settings().recognition.unwrap_or(default);
    }

    /// Asks the senders of each lane what it carries.
    fn agree_messages(&mut self) -> Result {
        for id in 0..self.pathways.len() {
            let pathway = &self.pathways[id];
            let ask = |lane: Lane| {
                let (area, peer) = (&self.areas[lane.from], &self.areas[lane.to]);
                let route = Route { network: self, pathway, role: lane.role, area, peer };
                let message = area.kind.message(route).and_then(|message| match message.width {
                    1..=Slot::MAX_WIDTH => Ok(message),
                    width => Err(ModelError::new(format!("a message cannot hold {width} numbers"))),
                });
                Ok(Lane { message: message.map_err(|error| pathway.fault(self, error))?, ..lane })
            };
            let lanes: [Result<_>; 2] =
                [pathway.forward, pathway.backward].map(|lane| lane.map(ask).transpose());
            let [forward, backward] = lanes;
            (self.pathways[id].forward, self.pathways[id].backward) = (forward?, backward?);
        }
        Ok(())
    }
}
