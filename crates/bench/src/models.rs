//! Generated models as RON, and evidence for them.

/// A sheet with random fields and four neighbours per column.
pub fn sheet(side: usize, states: usize, coupling: &str) -> String {
    format!(
        r#"Network(
            areas: {{"sheet": (grid: {side}, column: Bayes(states: {states}, random_field: 0.5))}},
            links: [Lateral(within: "sheet", field: Radius(1), coupling: {coupling})])"#
    )
}

/// A CSV file of cases that observe one column of a [`sheet`].
pub fn cases(count: usize, states: usize) -> String {
    let rows: String = (0..count).map(|case| format!("{}\n", case % states)).collect();
    format!("\"sheet[1,1]\"\n{rows}")
}

/// Two layers with the lower observed. Each child has three parents at random, so that the
/// parents' fan-in is ragged.
pub fn layers(side: usize, below: &str, above: &str, shared: bool) -> String {
    format!(
        r#"Network(
            areas: {{"below": (grid: {side}, column: {below}), "above": (grid: {}, column: {above})}},
            links: [Vertical(below: "below", above: "above", field: Random(fan_out: 3), shared: {shared})],
            stimuli: [(on: "below", show: Sample)])"#,
        side * 2 / 3
    )
}

/// A chain with evidence at one end.
pub fn chain(columns: usize) -> String {
    format!(
        r#"Network(
            areas: {{"chain": (grid: (1, {columns}), column: Bayes(random_field: 0.5))}},
            links: [Lateral(within: "chain", field: Radius(1), coupling: Ising(2))],
            stimuli: [(on: "chain[0,0]", show: State("yes"))])"#
    )
}
