//! Whole commands, start-up and files included, on a small and a large input.

use std::{fs, path::Path};

use crate::{
    Result,
    measure::{best_of, command, header, repository, short},
    models::{cases, sheet},
};

pub fn commands(scratch: &Path) -> Result {
    println!("Milliseconds on one thread. The models are sheets of 3-state columns.\n");
    header(&["Command", "4×4", "11×11", "100×100"]);
    let sides = [4, 11, 100];
    for side in sides {
        fs::write(scratch.join(format!("{side}.ron")), sheet(side, 3, "SpinGlass(0.5)"))?;
    }
    fs::write(scratch.join("cases.csv"), cases(100, 3))?;
    // Each with the largest side that it is tried on.
    let lines = [
        ("check N.ron", 100),
        ("convert N.ron N.uai", 100),
        ("run N.ron --json", 100),
        ("run N.uai --json", 100),
        ("run N.ron --evidence cases.csv --only sheet[0,0]", 100),
        ("run N.ron --exact", 11),
        ("run N.ron --mpe", 100),
        ("run N.ron --stability", 100),
        ("run N.ron --probe belief=N.npy", 100),
        ("run N.ron --html N.html", 100),
        ("study N.ron", 100),
        ("show N.ron -o N.svg", 100),
    ];
    for (line, largest) in lines {
        print!("| `{line}` |");
        for side in sides {
            let threads = if line.starts_with(['r', 's']) && !line.starts_with("show") {
                "--threads 1"
            } else {
                ""
            };
            let line = format!("{} {threads}", line.replace("N.", &format!("{side}.")));
            let time = || best_of(2, |ran| ran.seconds, || command(scratch, &line, &[]));
            print!(" {} |", short(if side <= largest { time()?.seconds * 1e3 } else { f64::NAN }));
        }
        println!();
    }

    println!("\nTraining on the shipped data, on one thread.\n");
    header(&["Example", "Samples", "µs per sample", "`train`, ms", "`show`, ms"]);
    for example in ["miln-digits", "besom-bars", "besom-sparse-coding"] {
        let model = repository(&format!("examples/{example}.ron"));
        let trained = command(
            scratch,
            &format!("train @ -o {example}.safetensors --threads 1 --json"),
            &[&model],
        )?;
        let shown = command(scratch, &format!("show {example}.safetensors --json"), &[])?;
        let samples = trained.number("samples");
        let cells = [
            trained.number("train_seconds") * 1e6 / samples,
            trained.seconds * 1e3,
            shown.seconds * 1e3,
        ];
        println!("| `{example}` | {samples} | {} |", cells.map(short).join(" | "));
    }
    Ok(())
}
