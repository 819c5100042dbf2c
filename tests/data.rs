//! Data sets: every format gives the same samples, and bad ones are refused at their place.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use isocortex::{
    formats::{
        data::{Dataset, Label, Loader, Part},
        files::{Source, write_atomically},
        from_ron,
    },
    kernels::Key,
    training::{Sample, Samples},
};

use crate::{
    checkpoints::{BESOM, DIGITS},
    support::{Sandbox, data, repository},
};

fn load(section: &str, part: Part) -> isocortex::Result<Dataset> {
    let data = &from_ron(&Source::new("data", format!("({section})")))?;
    Ok(Loader { data, key: Key::new(1), labels: &[Label::Class(Vec::new())], on_download: &|_| {} }
        .load(part)?
        .unwrap())
}

fn contents(samples: &Dataset) -> Vec<(Vec<f64>, Vec<f64>)> {
    let mut sample = Sample::default();
    let read = |index| {
        samples.read(index, &mut sample);
        (sample.values.clone(), samples.labels(index).to_vec())
    };
    (0..samples.count()).map(read).collect()
}

fn read(sandbox: &Sandbox, name: &str, rest: &str) -> isocortex::Result<Vec<(Vec<f64>, Vec<f64>)>> {
    load(&format!("source: {:?}, {rest}", sandbox.path(name)), Part::Training)
        .map(|set| contents(&set))
}

fn idx(code: u8, axes: &[u32], body: &[u8]) -> Vec<u8> {
    let sizes = axes.iter().flat_map(|axis| axis.to_be_bytes());
    [0, 0, code, axes.len() as u8].into_iter().chain(sizes).chain(body.iter().copied()).collect()
}

fn npy(descr: &str, fortran: &str, shape: &str, body: &[u8]) -> Vec<u8> {
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), body].concat()
}

#[test]
fn every_format_and_dialect_gives_the_same_samples() {
    let sandbox = Sandbox::with("a-images-idx3-ubyte", idx(8, &[2, 3], &[1, 2, 3, 4, 5, 200]));
    let labels = idx(11, &[2], &[0, 7, 0, 0]);
    write_atomically(&sandbox.path("a-labels-idx1-ubyte.gz"), |file| file.write_all(&labels))
        .unwrap();
    let by_column = [1f32, 4.0, 2.0, 5.0, 3.0, 200.0].map(f32::to_be_bytes);
    sandbox.write("x_train.npy", npy(">f4", "True", "(2, 3)", by_column.as_flattened()));
    sandbox.write(
        "y_train.npy",
        npy("<i8", "False", "(2,)", [7i64, 0].map(i64::to_le_bytes).as_flattened()),
    );
    let expected = vec![(vec![1.0, 2.0, 3.0], vec![7.0]), (vec![4.0, 5.0, 200.0], vec![0.0])];
    for name in ["a-images-idx3-ubyte", "x_train.npy", ""] {
        assert_eq!(read(&sandbox, name, "").unwrap(), expected, "{name}");
    }
    for text in [
        "1,2,3,7\n4,5,200,0",
        "\u{feff}Label,a,b,c\r\n7,1,2,3\r\n\r\n0,4,5,2e2\r\n",
        "Digits, 2020\n\na;b;c;d\n1,0;2;3;7\n;;;\n4;5;200,0;0\n",
        ",0,1,2,label\n0,1,2,3,7\n1,4,5,200,0\n",
        "\"1\"\t\"2\"\t\"3\"\t\"7\"\t\n4\t5\t200\t0\t\n",
    ] {
        sandbox.write("t.CSV", text);
        assert_eq!(read(&sandbox, "t.CSV", "").unwrap(), expected, "{text:?}");
    }
}

#[test]
fn bad_data_is_refused_with_its_file_and_row() {
    let row = |last: &str| format!("{}{last}\n", "1,".repeat(63));
    let csv = |last: &str| (row("1,3") + &row("2,4") + "\n" + &row(last)).into_bytes();
    let reals = (0..128).flat_map(|at| if at == 70 { f32::NAN } else { 1.0 }.to_le_bytes());
    let cases: [(&str, Vec<u8>, &[&str]); 14] = [
        ("d.csv", vec![], &["no samples"]),
        ("d.csv", b"a,b,label\n".into(), &["no samples"]),
        ("d.csv", csv("1"), &["d.csv:4:", "has 64 cells"]),
        ("d.csv", csv("1,2,3"), &["d.csv:4:", "has 66 cells"]),
        ("d.csv", csv("NaN,3"), &["d.csv:4:127", "not a finite number"]),
        ("d.csv", csv("1,nan"), &["d.csv:4:129", "not a finite number"]),
        ("d.csv", csv("1,cat"), &["d.csv:4:129", "`cat`"]),
        ("d.csv", csv("1,10"), &["d.csv, row 4", "unknown label 10"]),
        ("d.csv", csv("1,2.5"), &["d.csv, row 4", "unknown label 2.5"]),
        ("d.csv", b"1,2,3\n".into(), &["d.csv, row 1", "takes 64"]),
        ("d.idx", idx(8, &[3, 8, 8], &[0; 150]), &["d.idx, row 2", "cut short"]),
        ("d.idx", idx(8, &[u32::MAX; 3], &[0; 150]), &["d.idx, row 0", "cut short"]),
        ("d.idx", idx(8, &[2, 8, 8], &[0; 128]), &["no sample has the labels"]),
        (
            "d.npy",
            npy("<f4", "False", "(2, 64)", &reals.collect::<Vec<_>>()),
            &["d.npy, row 1", "NaN"],
        ),
    ];
    let sandbox = Sandbox::with("m.ron", DIGITS);
    for (name, bytes, phrases) in cases {
        sandbox.write(name, bytes);
        sandbox.run(&format!("train m.ron --data {name}")).exits(1).says(&[name]).says(phrases);
        assert!(!sandbox.path("m.safetensors").exists());
    }
    sandbox.run("train m.ron --data mnst").exits(1).says(&["did you mean `mnist`"]);
    sandbox.write("b.ron", BESOM);
    sandbox
        .run("train b.ron --set data.transforms=[]")
        .exits(1)
        .says(&["digits, row", "no state of"]);
}

#[test]
fn named_classes_stay_with_the_checkpoint_and_paths_follow_it() {
    let sandbox = Sandbox::with("m.ron", DIGITS);
    let row = |class: usize, name: &str| {
        let pixels: String = (0..64).map(|at| if at / 32 == class { "1," } else { "0," }).collect();
        format!("{pixels}{name}\n")
    };
    sandbox.write(
        "pets.csv",
        [row(1, "Dog"), row(0, "cat"), row(1, "dog"), row(0, "")].concat().repeat(30),
    );
    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.run("train m.ron --data pets.csv -o out/m.safetensors").exits(0);
    let tested =
        sandbox.run("eval out/m.safetensors --json").exits(0).says(&["learned from"]).json();
    assert_eq!((&tested["samples"], &tested["classes"][1]), (&90.into(), &"Dog".into()));
    sandbox.write("new.csv", row(1, "DOG"));
    assert_eq!(
        sandbox.run("eval out/m.safetensors --data new.csv --json").json()["confusion"][1][1],
        1
    );
    sandbox.write("new.csv", row(1, "dog") + &row(1, "ferret"));
    sandbox
        .run("eval out/m.safetensors --data new.csv")
        .exits(1)
        .says(&["row 2", "unknown label `ferret`"]);
}

#[test]
fn each_column_of_labels_is_numbered_by_itself() {
    let model = r#"Network(
        areas: {"in": (column: Input(shape: (1, 3))), "motor": (column: Readout(units: 8, rule: Mean))},
        links: [Vertical(below: "in", above: "motor")],
        data: (source: "d.csv", labels: ["colour", "size", "side", "weight"]),
        training: (tasks: {
            "colour": (area: "motor"),
            "size": (area: "motor", offset: 2, label: 1),
            "side": (area: "motor", offset: 5, label: 2),
            "weight": (area: "motor", offset: 7, label: 3, real: true),
        }),
    )"#;
    let sandbox = Sandbox::with("m.ron", model);
    let header = "a,b,c,colour,size,side,weight\n";
    let rows = ["1,0,0,red,big,1,-0.25\n", "0,1,0,blue,small,0,7.5\n", "0,0,1,red,mid,0,2\n"];
    sandbox.write("d.csv", header.to_owned() + &rows.concat().repeat(9));
    sandbox.run("train m.ron -o m.safetensors").exits(0);
    // These rows alone would number the words otherwise.
    sandbox.write("t.csv", [header, rows[2], rows[0]].concat());
    let test = |task| {
        sandbox
            .run(&format!("eval m.safetensors --data t.csv --task {task} --json"))
            .exits(0)
            .json()
    };
    for (task, classes) in [
        ("colour", &["blue", "red"][..]),
        ("size", &["big", "mid", "small"]),
        ("side", &["0", "1"]),
    ] {
        let tested = test(task);
        assert_eq!((&tested["errors"], &tested["classes"]), (&0.into(), &classes.into()));
    }
    assert!(test("weight")["rmse"].as_f64().unwrap() < 1e-6);

    sandbox.write("t.csv", header.to_owned() + "1,0,0,red,big,1,heavy\n");
    sandbox.run("eval m.safetensors --data t.csv").exits(1).says(&["row 2", "not `heavy`"]);
}

#[test]
fn labels_that_name_states_are_those_states() {
    let sandbox = Sandbox::with("d.csv", "1,yes\n0,No\n");
    let model = r#"Network(
        nodes: {"lamp": (p: [[0.5, 0.5]]), "lit": (states: ["yes", "no"], given: ["lamp"], p: [[0, 1], [1, 0]])},
        training: (tasks: {"lit": (area: "lit")}),
    )"#;
    sandbox.write("m.ron", model);
    let tested = sandbox.run("eval m.ron --data d.csv --json").exits(0).json();
    assert_eq!((&tested["errors"], &tested["classes"][0]), (&0.into(), &"yes".into()));
}

#[test]
fn a_test_file_may_have_its_columns_in_another_order() {
    let sandbox =
        Sandbox::with("a.csv", format!("left,right,side\n{}", "9,1,l\n1,9,r\n".repeat(20)));
    sandbox.write("b.csv", "Side,Right,Left\nl,2,8\nr,8,2\nl,0,5\n");
    sandbox.write("c.csv", "left,rihgt,side\n8,2,l\n");
    let model = r#"Network(
        areas: {"in": (column: Input(shape: (1, 2))), "out": (column: Readout(units: 2))},
        links: [Vertical(below: "in", above: "out")],
        training: (tasks: {"side": (area: "out")}),
    )"#;
    sandbox.write("m.ron", model);
    sandbox.run("train m.ron --data a.csv -o m.safetensors").exits(0);
    let tested = sandbox.run("eval m.safetensors --data b.csv --json").exits(0).json();
    assert_eq!((&tested["samples"], &tested["errors"]), (&3.into(), &0.into()));
    sandbox.run("eval m.safetensors --data c.csv").exits(1).says(&["c.csv", "`right`"]);
}

#[test]
fn folders_of_images_are_labelled_by_their_names() {
    let sandbox = Sandbox::new();
    for (folder, photo) in [("stone", "brick"), ("lawn", "grass"), ("stone", "gravel")] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        let copy = sandbox.path(&format!("{folder}/{photo}.PNG"));
        fs::copy(repository(&format!("examples/data/photos/{photo}.png")), copy).unwrap();
    }
    sandbox.write("stone/._brick.png", "a resource fork");
    let labels: Vec<_> =
        read(&sandbox, "", "").unwrap().into_iter().map(|(_, labels)| labels[0]).collect();
    assert_eq!(labels, [0.0, 1.0, 1.0]);
    fs::copy(repository("examples/data/photos/chelsea.png"), sandbox.path("stone/cat.png"))
        .unwrap();
    assert!(
        read(&sandbox, "", "").unwrap_err().to_string().contains("cat.png: this sample is 300×451")
    );
    sandbox.write("stone/cat.png", &fs::read(sandbox.path("stone/cat.png")).unwrap()[..9000]);
    assert!(
        read(&sandbox, "", "").unwrap_err().to_string().contains("cat.png: cannot read the image")
    );
}

#[test]
fn filters_agree_with_scipy() {
    // From scipy.ndimage.gaussian_filter and numpy.fft: the first pixel, (150, 200), and the last.
    for (transforms, expected) in [
        ("DifferenceOfGaussians(1, 2)", [-1.2070945940, 3.0561168101, -2.7885308234]),
        (
            "RemoveMean, UnitVariance, Whiten(0.4), Crop(8), UnitVariance",
            [0.1225744077, 0.8855017981, 0.8938612314],
        ),
    ] {
        let section =
            format!(r#"source: "photos", images: ["chelsea"], transforms: [Grey, {transforms}]"#);
        let photo = load(&section, Part::Training).unwrap();
        let (pixels, shape) = (&contents(&photo)[0].0, photo.shape());
        for (at, expected) in
            [0, 150 * shape.columns + 200, shape.count() - 1].into_iter().zip(expected)
        {
            assert!((pixels[at] - expected).abs() < 1e-9, "{transforms}: {}", pixels[at]);
        }
    }
}

#[test]
fn transforms_do_what_they_say() {
    let sandbox = Sandbox::with("t.csv", "0,3,4,0,1\n0,0,0,0,2\n0,6,8,0,3");
    let after = |transforms: &str| {
        read(&sandbox, "t.csv", &format!("shape: 2, transforms: [{transforms}]")).unwrap()
    };
    assert_eq!(after("UnitLength, Append(1)")[0].0, [0.0, 0.6, 0.8, 0.0, 1.0]);
    assert_eq!(after("RemoveMean, UnitVariance")[1].0, [0.0; 4]);
    assert_eq!(after("Scale(3), Divide(2), Clamp(1, 5)")[0].0, [1.0, 4.5, 5.0, 1.0]);
    assert_eq!(
        after("Threshold(3), Pad(2), Crop(1)")[0].0.iter().position(|&on| on == 1.0),
        Some(9)
    );
    assert_eq!(
        after("DropFaint(0.5)").iter().map(|(_, labels)| labels[0]).collect::<Vec<_>>(),
        [1.0, 3.0]
    );
    // A patch of the third image is one of its pixels or, half the time, the mean of all four.
    let patches = after("Patches(size: 1, count: 6000, largest: 2)");
    let share = |value| {
        patches.iter().filter(|patch| **patch == (vec![value], vec![3.0])).count() as f64 / 2000.0
    };
    assert!((share(3.5) - 0.5).abs() < 0.05 && (share(8.0) - 0.125).abs() < 0.03);
    let coins = after("Scale(0.1), Patches(size: 2, count: 6000), Bernoulli");
    let heads: f64 = coins.iter().map(|(pixels, _)| pixels[2]).sum();
    assert!((heads / 6000.0 - 0.4).abs() < 0.02, "{heads}");
}

#[test]
fn synthetic_samples_match_their_labels() {
    let bars =
        load("generate: Bars(size: 3, panels: 2, flip: 0, samples: 50)", Part::Training).unwrap();
    for (pixels, labels) in contents(&bars) {
        for (at, pixel) in pixels.into_iter().enumerate() {
            let (row, panel, column) = ((at / 6) as f64, at % 6 / 3, (at % 3) as f64);
            assert_eq!(pixel == 1.0, labels[2 * panel] == row || labels[2 * panel + 1] == column);
        }
    }
    let [training, test] = [Part::Training, Part::Test]
        .map(|part| contents(&load("generate: Regression(samples: 50)", part).unwrap()));
    assert!(test.len() == 10 && !training.contains(&test[0]));
    let wave = |input: f64| (std::f64::consts::PI * input).sin();
    assert!(test.iter().all(|(inputs, target)| target[0] == wave(inputs[0]) * wave(inputs[1])));
}

/// Trains on `mnist` from a server on loopback, which gives the `answer` for each path.
fn download(sandbox: &Sandbox, answer: fn(&str) -> Option<Vec<u8>>) -> (bool, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            if let Some(body) = answer(head[0].split(' ').nth(1).unwrap()) {
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())
                    .unwrap();
                stream.write_all(&body).unwrap();
            }
        }
    });
    sandbox.write("m.ron", DIGITS.replace("shape: 8", "shape: 28"));
    let mut command = sandbox.command();
    command
        .env_clear()
        .env("ISOCORTEX_MIRROR", mirror)
        .env("ISOCORTEX_CACHE", sandbox.path("cache"));
    let output = command
        .args("train m.ron --data mnist --set data.limit=99 --force".split(' '))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_failed_or_wrong_download_is_explained_and_not_kept() {
    let sandbox = Sandbox::new();
    let (done, said) = download(&sandbox, |_| None);
    assert!(
        !done && said.contains("cannot download") && said.contains("if you are offline"),
        "{said}"
    );
    let (done, said) =
        download(&sandbox, |_| fs::read(repository("examples/data/digits.csv.gz")).ok());
    assert!(!done && said.contains("not the expected file"), "{said}");
    assert_eq!(fs::read_dir(sandbox.path("cache/mnist")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn mnist_is_downloaded_once() {
    let sandbox = Sandbox::new();
    assert_eq!(
        download(&sandbox, |path| fs::read(data(&format!("data{path}"))).ok()),
        (true, String::new())
    );
    assert_eq!(download(&sandbox, |_| None), (true, String::new()));
}
