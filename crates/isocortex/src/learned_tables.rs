//! A trained network as a plain model.

use std::collections::HashMap;

use crate::{
    Model, ModelFile, Network, Registry, Resources, Result, Simulation,
    columns::{Bayes, Besom},
    engine::Error,
    explain,
    model::{Field, Link, Recognition, Table, Weights},
    network::{Edge, Pathway, Sheet},
};

/// `file` as its `run.recognition` needs it. A trained network of `Besom` and `Bayes` columns gets
/// [its learned tables](with_learned_tables), unless it is to climb as it did in training.
pub fn for_recognition(
    file: ModelFile,
    registry: &Registry,
    resources: &Resources,
) -> Result<ModelFile> {
    let (wanted, climbing) = (file.model.run.recognition, Some(Recognition::HillClimbing));
    if file.model.learned.is_none() || wanted == climbing {
        return Ok(file);
    }
    let mut trained = file.model.clone();
    trained.run.recognition = climbing;
    let network = Network::new(trained, registry).map_err(|error| file.origin.place(error))?;
    let has_tables =
        |area: &Sheet| area.kind_as::<Besom>().is_some() || area.kind_as::<Bayes>().is_some();
    if !network.areas().iter().all(has_tables) {
        return Ok(file);
    }
    let model = Simulation::new(network, &resources.alone())
        .and_then(|trained| with_learned_tables(&trained));
    let mut model = model.map_err(|error| explain(&file.origin, error))?;
    model.run.recognition = wanted;
    Ok(ModelFile { model, ..file })
}

/// The model of `trained`, with the tables that its columns have learned written on its links, and
/// without the connections that they have pruned.
///
/// A column learns its tables as a parent, while belief propagation keeps them in the child. This
/// model suits both, and exact inference, and every file format.
pub fn with_learned_tables(trained: &Simulation) -> Result<Model, Error> {
    let network = trained.network();
    let mut model = Model { learned: None, ..network.model().clone() };
    for pathway in network.pathways() {
        let Some(Link::Vertical(link)) = pathway.written.map(|index| &mut model.links[index])
        else {
            continue;
        };
        let (shared, mut tables) = (link.shared, HashMap::new());
        let key = |edge: Edge| match shared {
            true => (edge.offset, 0),
            false => (edge.source, edge.target),
        };
        trained.link_weights(pathway, |edge, table| {
            tables
                .entry(key(edge))
                .or_insert_with(|| Table::new(table.ncols(), table.iter().copied().collect()));
        })?;
        let is_kept = |table: &&Table| table.entries().iter().any(|&entry| entry > 0.0);
        let Some(any) = tables.values().next() else { continue };
        let pruned = !tables.values().all(|table| is_kept(&table));
        if shared && !pruned {
            // No connection may use some place of a field, and then its table does not matter.
            let unused = Table::new(any.width(), vec![1.0; any.entries().len()]).normalized();
            let at = |offset| tables.get(&(offset, 0)).unwrap_or(&unused).clone();
            link.weights = Weights::Tables((0..pathway.offsets()).map(at).collect());
            continue;
        }
        let (pairs, kept) = edges(pathway)
            .filter_map(|edge| {
                let table = tables.get(&key(edge)).filter(is_kept)?;
                Some(((edge.source, edge.target), table.clone()))
            })
            .unzip();
        (link.shared, link.weights) = (false, Weights::Tables(kept));
        if pruned {
            link.field = Field::Listed(pairs);
        }
    }
    Ok(model)
}

fn edges(pathway: &Pathway) -> impl Iterator<Item = Edge> {
    let mut edges = Vec::new();
    pathway.for_each_edge(|edge| edges.push(edge));
    edges.into_iter()
}
