//! Figures and pages.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{SPRINKLER, Sandbox, assert_near, data, repository};

/// Two columns that learn the rows and the columns of a panel.
pub const BARS: &str = r#"Network(
    areas: {
        "panel": (grid: (4, 4), column: Besom(units: 2)),
        "V1": (grid: (1, 2), column: Besom(units: 4, learning: (rate: Constant(0.05)))),
    },
    links: [Vertical(below: "panel", above: "V1")],
    data: (generate: Bars(size: 4, samples: 1000)),
)"#;

/// Names that would be markup, a formula or an escape if they were not kept as text.
const AWKWARD: &str = r#"Network(
    areas: {
        "<script>": (grid: (3, 3), column: Besom(units: ["</script><b>", "@SUM(1)"])),
        "=1+1": (column: Besom(units: 2)),
        "\"&amp;\\N\u{7}": (column: Besom(units: 2)),
    },
    links: [
        Vertical(below: "<script>", above: "=1+1"),
        Vertical(below: "=1+1", above: "\"&amp;\\N\u{7}"),
    ],
    stimuli: [(on: "<script>[0,0]", show: Likelihood([0.1, 0.9]))],
    run: (schedule: Sync),
)"#;

/// The text of each `name` element of a well-formed XML document.
fn texts(xml: &str, name: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let elements = document.descendants().filter(|node| node.has_tag_name(name));
    elements.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

/// Requires that no two rounded boxes of an architecture overlap, and returns how many there are.
fn boxes_apart(svg: &str) -> usize {
    let document = roxmltree::Document::parse(svg).unwrap();
    let boxes = document.descendants().filter(|node| node.has_attribute("rx")).map(|node| {
        ["x", "y", "width", "height"].map(|name| node.attribute(name).unwrap().parse().unwrap())
    });
    let boxes: Vec<[f64; 4]> = boxes.collect();
    for (index, a) in boxes.iter().enumerate() {
        for b in &boxes[..index] {
            let apart =
                |axis: usize| a[axis] + a[axis + 2] <= b[axis] || b[axis] + b[axis + 2] <= a[axis];
            assert!(apart(0) || apart(1), "{a:?} overlaps {b:?}");
        }
    }
    boxes.len()
}

#[test]
fn the_architecture_names_every_area_and_describes_its_links() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let svg = sandbox.run("show m.ron").exits(0).stdout;
    assert_eq!(
        (boxes_apart(&svg), &texts(&svg, "text")[..4]),
        (4, &["S", "R", "C", "W"].map(String::from)[..])
    );
    sandbox.run("show m.ron -o m.dot").exits(0);
    assert_eq!(sandbox.read("m.dot").matches(" -> ").count(), 3);
    sandbox.run("show m.ron -o m.png").exits(2).says(&[".svg"]);

    let huge = sandbox.run_with("show", &[&repository("examples/million-columns.ron")]).exits(0);
    let words = texts(&huge.stdout, "text");
    assert!(
        ["502×502 Besom", "2×2 window, shared"].iter().all(|it| words.contains(&it.to_string()))
    );
}

#[test]
fn random_networks_are_drawn_without_overlap() {
    for (seed, count) in [1, 2, 3, 5, 12, 40, 70, 150].into_iter().enumerate() {
        for levels in [1, 4] {
            let mut random = isocortex::kernels::Key::new(seed as u64).stream();
            let mut draw = |bound| random.draw().below(bound);
            let area = |at| format!(r#""area {at}": (column: Bayes(), level: {}),"#, draw(levels));
            let areas = String::from_iter((0..count).map(area));
            let link = |at| {
                format!(r#"Lateral(from: "area {at}", to: "area {}", wire: (delay: 2)),"#, draw(at))
            };
            let links = String::from_iter((1..count).chain(1..count).map(link));
            let network = isocortex::parse(&format!("(areas: {{{areas}}}, links: [{links}])"));
            let svg = isocortex::report::architecture(&network.unwrap()).unwrap().svg();
            assert!(boxes_apart(&svg) == count && !svg.contains("NaN") && !svg.contains("inf"));
        }
    }
}

#[test]
fn awkward_names_stay_text() {
    let sandbox = Sandbox::with("m.ron", AWKWARD);
    let svg = sandbox.run("show m.ron").exits(0).stdout;
    assert!(texts(&svg, "script").is_empty());
    assert!(
        ["<script>", "=1+1", "\"&amp;\\N\u{fffd}"]
            .iter()
            .all(|it| texts(&svg, "text").contains(&it.to_string()))
    );
    sandbox.run("show m.ron -o m.dot").exits(0);
    assert!(sandbox.read("m.dot").contains(r#"label="\"&amp;amp;\\N"#));

    sandbox.run("run m.ron --html p.html --probe belief=b.csv --probe entropy:=1+1=h.csv").exits(0);
    let page = sandbox.read("p.html");
    assert_eq!((page.matches("<script").count(), page.matches("<b>").count()), (2, 0));
    assert!(sandbox.read("h.csv").lines().skip(1).all(|line| line.contains(",'=1+1,")));
    assert!(sandbox.read("b.csv").contains(",'@SUM(1),"));
}

#[test]
fn a_page_stays_small_however_long_the_run() {
    let sandbox = Sandbox::new();
    let line = "run --set links.0.coupling=SpinGlass(3) --set areas.spins.grid=6 --html p.html \
                --set stimuli=[] --schedule random --tolerance 0 --json --max-rounds";
    let ran = sandbox.run_with(line, &["4000", &repository("examples/ising.ron")]).exits(3).json();
    assert_eq!(ran["rounds"], 4000);
    let page = sandbox.read("p.html");
    assert!(page.len() < 100_000 && page.contains("\"round 4000\"]"), "{}", page.len());
}

#[test]
fn fields_are_measured_and_composed_from_the_tables() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/visual-hierarchy.ron"));
    // V1 has a blank unit, a horizontal bar and a vertical one.
    let v1 = &sandbox.run_with("show --weights --json", &[&model]).exits(0).json()["areas"]["V1"];
    assert_near(&v1["orientation_index"], 2.0 / 3.0, 1e-12);
    assert_eq!(v1["angle_bins"], json!([1, 0, 1, 0]));

    let simulation = isocortex::simulate(&isocortex::load(&model).unwrap()).unwrap();
    let fields = isocortex::analysis::fields::Fields::all(&simulation).unwrap();
    let shapes: Vec<_> = fields.iter().map(|fields| fields.images.dim()).collect();
    assert_eq!(shapes, [(1, 3, 3, 3), (9, 3, 6, 6), (1, 3, 12, 12)]);
    // The left end of a horizontal bar, for V2's unit that gives that bar a chance of 0.8.
    assert!((fields[1].image(4, 1)[(4, 3)] - (0.8 * 0.8 + 0.2 * 0.1)).abs() < 1e-12);
    let terms = fields[1].broken_down(&simulation, &fields[0], 4).unwrap();
    assert!(terms[1].iter().all(|term| term.unit == 1 && (term.share - 0.2).abs() < 1e-12));
}

#[test]
fn a_checkpoint_shows_what_was_learned() {
    let sandbox = Sandbox::with("m.ron", BARS);
    sandbox.run("train m.ron -o m.safetensors").exits(0);
    let index = |line| {
        sandbox.run(line).exits(0).json()["areas"]["V1"]["orientation_index"].as_f64().unwrap()
    };
    assert!(
        index("show m.safetensors --json -o m.svg") > index("show m.ron --weights --json") + 0.2
    );
    let words = texts(&sandbox.read("m.svg"), "text");
    for title in ["Receptive fields of V1", "Orientation map of V1", "Settling during training"] {
        assert!(words.contains(&title.to_owned()), "{words:?}");
    }
    let one = sandbox.run("show m.safetensors --figure receptive").exits(0).stdout;
    assert_eq!(texts(&one, "title"), ["Receptive fields of V1"]);
    sandbox.run("show m.safetensors --figure nothing").exits(2).says(&["Orientation map of V1"]);
    sandbox.run("eval m.safetensors --occlude bottom --picture f.svg").exits(0);
    assert_eq!(texts(&sandbox.read("f.svg"), "text"), ["original", "shown", "filled in"]);
}

#[test]
fn a_phase_diagram_marks_the_oscillation() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/ising.ron"));
    let line = "study --seeds 1 -o s --html s.html --vary links.0.coupling=-0.5,0.2 --vary schedule=sync,random";
    sandbox.run_with(line, &[&model]).exits(0);
    let svg = sandbox.run_with("show s --figure", &["share converged over"]).exits(0).stdout;
    assert!(texts(&svg, "text").join(" ").contains("0~ 1 1 1"), "{:?}", texts(&svg, "text"));
    assert!(sandbox.read("s.html").contains("Residuals at coupling 0.2"));
}

#[test]
#[ignore = "needs the public test data"]
fn real_networks_are_drawn_without_overlap() {
    let sandbox = Sandbox::new();
    let anatomy = ["edges", "levels"].map(|name| data(&format!("data/anatomy/macaque-{name}.csv")));
    sandbox.run_with("convert", &[&anatomy[0], "m.ron", "--levels", &anatomy[1]]).exits(0);
    for (model, count) in [("m.ron".to_owned(), 32), (data("networks/bif/munin.bif.gz"), 1041)] {
        assert_eq!(boxes_apart(&sandbox.run_with("show", &[&model]).exits(0).stdout), count);
    }
}

/// Uses a page as its reader would, and writes what it saw into the title.
const READER: &str = r#"<script type="module">
const saved = [];
// Reading a real blob takes real time, which the browser's virtual clock does not wait for.
window.Blob = class { constructor(parts) { this.text = parts.join(""); } };
URL.createObjectURL = (blob) => (saved.push(blob.text), "data:,");
HTMLAnchorElement.prototype.click = () => {};
const seen = { errors, frames: [] };
const slider = document.querySelector("input");
const look = () => [...document.querySelectorAll("[data-area]")].map((it) => it.outerHTML).join();
if (slider) {
  for (const frame of [0, 1]) {
    slider.value = frame;
    slider.dispatchEvent(new Event("input"));
    seen.frames.push([document.querySelector("output").textContent, look()]);
  }
  document.querySelector(".controls button").click();
  await new Promise((resume) => setTimeout(resume, 20000));
  seen.played = slider.value === slider.max;
}
document.querySelectorAll(".save").forEach((button) => button.click());
seen.saved = saved;
seen.cells = [...document.querySelectorAll("td")].map((cell) => cell.textContent);
document.title = "seen:" + [...new TextEncoder().encode(JSON.stringify(seen))].join();
</script>"#;

/// Notes errors, and anything that the page tries to load.
const LISTENER: &str = r#"<script>
const errors = [];
addEventListener("error", (event) => errors.push(String(event.message)), true);
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
</script><title>"#;

fn read_in_chromium(sandbox: &Sandbox, page: &str) -> Value {
    let page = sandbox.read(page).replacen("<title>", LISTENER, 1);
    sandbox.write("read.html", page.replace("</body>", READER));
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
                 --disable-background-networking --disable-component-update \
                 --virtual-time-budget=60000";
    let mut chromium = Command::new("chromium");
    chromium.args(flags.split_whitespace());
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    // Chromium does not start as root with its sandbox. A new file tells who we are.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(sandbox.path("read.html")).unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg(sandbox.path("read.html")).output().expect("chromium is on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let (_, rest) = dom.split_once("<title>seen:").expect("the page's scripts ran to their end");
    let bytes = rest[..rest.find('<').unwrap()].split(',').map(|byte| byte.parse().unwrap());
    serde_json::from_slice(&Vec::from_iter(bytes)).unwrap()
}

#[test]
#[ignore = "needs Chromium on PATH"]
fn pages_play_and_save_their_figures_in_a_browser() {
    let sandbox = Sandbox::with("m.ron", AWKWARD);
    sandbox.run("run m.ron --html run.html").exits(0);
    sandbox.run("study m.ron --vary damping=0,0.5 --vary schedule=all --html study.html").exits(0);
    let [run, study] = ["run.html", "study.html"].map(|page| read_in_chromium(&sandbox, page));
    assert_eq!([&run["frames"][0][0], &run["frames"][1][0]], ["at rest", "round 1"]);
    assert_ne!(run["frames"][0][1], run["frames"][1][1]);
    assert_eq!(run["played"], true);
    assert!(run["cells"].as_array().unwrap().contains(&json!("<script>")));
    for (seen, figures) in [(run, 4), (study, 9)] {
        assert_eq!(seen["errors"], json!([]));
        let saved = seen["saved"].as_array().unwrap().iter();
        let saved: Vec<_> = saved.map(|svg| texts(svg.as_str().unwrap(), "text")).collect();
        assert_eq!(saved.len(), figures);
        assert!(saved[figures - 1].contains(&"<script>".to_owned()));
    }
}
