//! `train` and `eval` with the built-in kinds.

use isocortex::{
    ModelFile, registry,
    training::{Control, Exam, Input, Testing, TrainOptions, evaluate, train},
};

use crate::{
    checkpoints::{BESOM, DIGITS},
    support::Sandbox,
};

#[test]
fn digits_are_learned_and_scored_alike_on_any_threads() {
    let sandbox = Sandbox::with("m.ron", DIGITS);
    let trained = sandbox.run("train m.ron --set data.held_out=200 --json").exits(0).json();
    assert_eq!(trained["samples"], 2 * 1238);
    let [mut one, mut two] = [1, 2].map(|threads| {
        sandbox.run(&format!("eval m.safetensors --threads {threads} --json")).exits(0).json()
    });
    [&mut one, &mut two].into_iter().for_each(|tested| tested["eval_seconds"] = 0.into());
    assert_eq!(one, two);
    assert_eq!((&one["samples"], &one["part"]), (&359.into(), &"test".into()));
    assert!(one["error_rate"].as_f64().unwrap() < 0.2, "{one}");
    let right: u64 = (0..10).map(|class| one["confusion"][class][class].as_u64().unwrap()).sum();
    assert_eq!(one["errors"], 359 - right);

    let held_out = sandbox.run("eval m.safetensors --part held-out --json").exits(0).json();
    assert_eq!(held_out["error_rate"], trained["curve"][19]["error"]);
    for control in ["m.ron", "m.safetensors --ablate retina:V1", "m.safetensors --occlude :,:"] {
        let tested = sandbox.run(&format!("eval {control} --json")).exits(0).json();
        assert!(tested["error_rate"].as_f64().unwrap() > 0.8, "{control}");
    }
}

#[test]
fn a_second_task_shares_the_motor_layer_and_a_phase_changes_parameters() {
    let sandbox = Sandbox::with("m.ron", DIGITS.replace("units: 10", "units: 12"));
    let parity = r#"training.tasks.parity=(area: "motor", offset: 10, map: [0,1,0,1,0,1,0,1,0,1])"#;
    let train = |change: &str| {
        let phases = format!(
            r#"training.phases=[(tasks: ["digit"]), (tasks: ["parity"], set: ["{change}"])]"#
        );
        sandbox.run_with("train m.ron --force --set", &[parity, "--set", &phases])
    };
    train("areas.V1.bta=1").exits(1).says(&["unknown field `bta`"]);
    train("areas.V1.units=64").exits(1).says(&["another shape"]);
    train("areas.V1.beta=Constant(1)").exits(0);
    for (task, classes) in [("digit", 10), ("parity", 2)] {
        let tested =
            sandbox.run(&format!("eval m.safetensors --task {task} --json")).exits(0).json();
        assert_eq!(tested["classes"].as_array().unwrap().len(), classes);
        assert!(tested["error_rate"].as_f64().unwrap() < 0.25, "{tested}");
    }
    sandbox.run("eval m.safetensors --task party").exits(1).says(&["did you mean `parity`"]);
}

#[test]
fn occluded_pixels_are_filled_in_and_scored_against_the_mean_image() {
    let sandbox = Sandbox::with("m.ron", BESOM);
    let (file, control) = (ModelFile::read(sandbox.path("m.ron")).unwrap(), Control::default());
    let trained = train(&file, &registry(), &TrainOptions::default(), &control).unwrap();
    let exam = Exam { pictures: 359, ..Exam::default() };
    let testing = Testing { exam, occlude: vec!["bottom".into()], ..Testing::default() };
    let tested = evaluate(&trained.file, &registry(), &testing, &control).unwrap();
    let filling = tested.evaluation.filling.unwrap();
    let squares = (&filling.filled - &filling.originals).mapv(|error| error * error);
    assert!((squares.sum() / (359.0 * 32.0) - filling.error).abs() < 1e-12);
    let spread = filling.originals.var_axis(isocortex::ndarray::Axis(0), 0.0);
    let spread = spread.slice(isocortex::ndarray::s![4.., ..]).mean().unwrap();
    assert!((spread - filling.mean_image_error).abs() < 1e-12);
    assert!(filling.error > 0.0 && filling.error < 0.25, "{}", filling.error);
}

#[test]
fn arrays_train_and_are_answered_without_labels() {
    use isocortex::ndarray::{Array1, Array2};
    let sandbox = Sandbox::with("m.ron", DIGITS);
    let (file, control) = (ModelFile::read(sandbox.path("m.ron")).unwrap(), Control::default());
    let samples =
        Array2::from_shape_fn((300, 64), |(row, at)| f64::from(at / 6 == row % 10)).into_dyn();
    let labels = Array1::from_shape_fn(300, |row| (row % 10) as f64).into_dyn();
    let input = Input::Arrays { samples: samples.view(), labels: Some(labels.view()) };
    let trained =
        train(&file, &registry(), &TrainOptions { input, ..TrainOptions::default() }, &control);
    let testing = Testing {
        input: Input::Arrays { samples: samples.view(), labels: None },
        ..Testing::default()
    };
    let tested =
        evaluate(&trained.unwrap().file, &registry(), &testing, &control).unwrap().evaluation;
    assert_eq!(tested.score, None);
    for (row, answer) in tested.answers.rows().into_iter().enumerate() {
        assert!(answer.iter().all(|&belief| belief <= answer[row % 10]) && answer.sum() > 0.0);
    }
}

#[test]
fn faults_in_the_training_section_are_placed() {
    for (right, wrong, message) in [
        ("(epochs: 2)", r#"(learn: ["V2"])"#, "unknown area or node `V2`"),
        ("(epochs: 2)", "(epochs: 2, samples: 5)", "cannot be given with `samples`"),
        ("(epochs: 2)", r#"(frozen: ["V1"])"#, "must include the input area"),
        ("(epochs: 2)", r#"(frozen: ["retina", "V1"], learn: ["V1"])"#, "`V1` is frozen"),
        ("(epochs: 2)", r#"(set: ["areas.V1.nits=3"])"#, "unknown field `nits`"),
        (r#"(area: "motor")"#, r#"(area: "motor", offset: 10)"#, "less than the 10 units"),
    ] {
        Sandbox::with("m.ron", DIGITS.replace(right, wrong))
            .run("check m.ron")
            .exits(1)
            .says(&[message, "m.ron:9"]);
    }
}
