//! The attention examples, against figures worked out by enumeration.

use std::collections::HashMap;

use crate::support::*;

/// The belief in `state` of `column`, by the label of each of the example's cases.
fn responses(example: &str, column: &str, state: &str) -> HashMap<String, f64> {
    let [model, cases] = ["ron", "csv"].map(|end| repository(&format!("examples/{example}.{end}")));
    let json = Sandbox::new().run_with("run --json --evidence", &[&cases, &model]).exits(0).json();
    let response = |case: &serde_json::Value| {
        let label = case["case"].as_str().unwrap().to_owned();
        (label, case["beliefs"][column][state].as_f64().unwrap())
    };
    json["cases"].as_array().unwrap().iter().map(response).collect()
}

#[track_caller]
fn assert_curve(responses: &HashMap<String, f64>, name: &str, at: &[&str], expected: &[f64]) {
    for (at, expected) in at.iter().zip(expected) {
        let found = responses[&format!("{name}/{at}")];
        assert!((found - expected).abs() < 1e-4, "{name}/{at}: {found} is not {expected}");
    }
}

#[test]
fn attention_scales_tuning_restores_a_response_and_spreads_to_neighbours() {
    let found = responses("attention-rao", "feature", "0");
    let angles = ["0", "22.5", "45", "67.5", "90"];
    assert_curve(&found, "tuning/unattended", &angles, &[0.1511, 0.0736, 0.0252, 0.0193, 0.0189]);
    assert_curve(&found, "tuning/attended", &angles, &[0.2637, 0.1170, 0.0253, 0.0143, 0.0134]);
    for angle in &angles[..4] {
        let above = |curve| {
            found[&format!("tuning/{curve}/{angle}")] - found[&format!("tuning/{curve}/90")]
        };
        assert!((above("attended") / above("unattended") - 1.893).abs() < 1e-3);
    }
    let shown = ["reference", "probe", "pair", "attend reference", "attend probe"];
    assert_curve(&found, "restoration", &shown, &[0.4527, 0.0043, 0.2421, 0.4864, 0.0073]);
    let falling = [0.1543, 0.1202, 0.0779, 0.0441, 0.0258];
    assert_curve(&found, "neighbours/attend 0", &["1", "2", "3", "4", "5"], &falling);
    assert_curve(&found, "neighbours/attend 6", &["5", "4", "3", "2", "1"], &falling);
    assert_curve(&found, "neighbours/unattended", &["1", "2", "3", "4", "5"], &[0.1001; 5]);
}

#[test]
fn a_linear_sum_table_loses_the_restoration() {
    let table = |rows: usize, owner: fn(usize) -> usize| {
        let row =
            |row| (0..63).map(|pair| f64::from(owner(pair) == row) * rows as f64 / 63.0).collect();
        format!("{:?}", (0..rows).map(row).collect::<Vec<Vec<f64>>>())
    };
    let model = format!(
        r#"Network(
            areas: {{"location": (column: Besom(units: 7)), "pair": (column: Besom(units: 63)),
                     "feature": (column: Besom(units: 9, prior: [{}0.8]))}},
            links: [Vertical(below: "pair", above: "location", weights: Table({})),
                    Vertical(below: "pair", above: "feature", weights: Table({}))])"#,
        "0.025, ".repeat(8),
        table(7, |pair| pair / 9),
        table(9, |pair| pair % 9),
    );
    let cases = repository("examples/attention-rao.csv");
    let json =
        Sandbox::with("m.ron", model).run_with("run m.ron --json --evidence", &[&cases]).json();
    let attended = |case: &&serde_json::Value| {
        case["case"].as_str().unwrap().starts_with("restoration/attend")
    };
    let cases: Vec<_> = json["cases"].as_array().unwrap().iter().filter(attended).collect();
    assert_eq!(cases.len(), 2);
    cases.iter().for_each(|case| assert_near(&case["beliefs"]["feature"]["0"], 0.0553, 1e-4));
}

#[test]
fn wide_attention_gives_contrast_gain_and_narrow_attention_response_gain() {
    let (found, contrasts) =
        (responses("attention-chikkerur", "map", "11"), ["0.001", "0.01", "0.1", "1"]);
    assert_curve(&found, "narrow/unattended", &contrasts, &[0.0096, 0.0885, 0.4926, 0.9066]);
    assert_curve(&found, "narrow/attended", &contrasts, &[0.0219, 0.1830, 0.6913, 0.9573]);
    assert_curve(&found, "wide/unattended", &contrasts, &[0.0085, 0.0395, 0.0624, 0.0662]);
    assert_curve(&found, "wide/attended", &contrasts, &[0.0291, 0.1325, 0.2058, 0.2179]);
}
