//! The README and the pages under `docs` are true: their models load and their commands run.
//!
//! A block is skipped if the line before it is a comment such as `<!-- not run: needs MNIST -->`.
//! Rust blocks are doctests of the library, and Python blocks run with the Python tests.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
};

use isocortex::ModelFile;

use crate::support::{Sandbox, repository};

const MARK: &str = "<!-- not run:";
/// A command that takes longer than this is to be marked.
const CPU_SECONDS: u32 = 30;
/// The ways in which the docs start the program.
const PROGRAMS: [&str; 3] = ["isocortex ", "cargo run --release -- ", "target/release/isocortex "];

/// Makes small stand-ins for the files that the pages take to be the reader's own.
const READERS_FILES: &str = r"
    set -e
    cp examples/visual-hierarchy.ron model.ron
    cp model.ron big.ron
    isocortex convert examples/sprinkler.ron alarm.bif.gz
    isocortex convert examples/miln-digits.ron classifier.ron \
        --set areas.V1.units=16 --set 'training.phases=[(samples: 300)]'
    isocortex train classifier.ron
    cp classifier.safetensors bars.safetensors
    printf 'W,C\nyes,no\nno,\n' > cases.csv
    printf 'from,to\nV1,V2\nV2,V1\nV2,V4\nV4,V2\nV4,IT\n' > edges.csv
    printf 'area,level\nV1,0\nV2,1\nV4,2\nIT,3\n' > levels.csv
";

/// The name and the text of each page.
fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(repository("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let mut names: Vec<_> = docs.filter(|name| name.ends_with(".md")).collect();
    names.extend(Some("README.md".to_owned()).filter(|it| Path::new(&repository(it)).exists()));
    names.sort();
    names.into_iter().map(|it| (it.clone(), fs::read_to_string(repository(&it)).unwrap())).collect()
}

/// The language and the code of each block that is not marked.
fn blocks(page: &str) -> Vec<(&str, String)> {
    let (mut found, mut lines, mut marked) = (Vec::new(), page.lines().map(str::trim_start), false);
    while let Some(line) = lines.next() {
        if let Some(language) = line.strip_prefix("```") {
            let code: Vec<_> = lines.by_ref().take_while(|line| *line != "```").collect();
            found.extend((!marked).then(|| (language, code.join("\n"))));
        }
        marked = line.starts_with(MARK) || (marked && line.is_empty());
    }
    found
}

/// The lines of a shell block that call the program, less synopses such as `isocortex check MODEL`.
fn commands(code: &str) -> Vec<String> {
    let is_placeholder = |word: &str| {
        let stem = word.split(['.', '|']).next().unwrap_or_default();
        word.starts_with("[-") || ["MODEL", "FILE", "NAME", "DIR", "IN", "SOURCE"].contains(&stem)
    };
    let code = code.replace("\\\n", " ");
    let called =
        code.lines().filter_map(|line| PROGRAMS.iter().find_map(|it| line.strip_prefix(it)));
    let real = called.filter(|arguments| !arguments.split(' ').any(is_placeholder));
    real.map(|arguments| format!("isocortex {arguments}")).collect()
}

/// Whether a command would fetch MNIST or Fashion-MNIST, which no test does.
fn needs_download(line: &str, sandbox: &Sandbox) -> bool {
    let words: Vec<_> = line.split_whitespace().collect();
    let given = words.windows(2).find(|pair| pair[0] == "--data").map(|pair| pair[1].to_owned());
    let models = words.iter().filter_map(|word| ModelFile::read(sandbox.path(word)).ok());
    let source = given.or_else(|| models.filter_map(|file| file.model.data.source).next());
    ["train", "eval", "study"].contains(&words[1]) && source.is_some_and(|it| it.ends_with("mnist"))
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[test]
fn every_whole_model_loads() {
    let mut count = 0;
    for (name, page) in pages() {
        for (language, code) in blocks(&page) {
            if language == "ron" && code.lines().any(|line| line.starts_with("Network(")) {
                isocortex::parse(&code).unwrap_or_else(|error| panic!("{name}: {error:?}"));
                count += 1;
            }
        }
    }
    assert!(count >= 3);
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let list = fs::read_to_string(repository("crates/isocortex/src/doctests.rs")).unwrap();
    for (name, page) in pages() {
        let has_rust = blocks(&page).iter().any(|(language, _)| language.starts_with("rust"));
        assert!(!has_rust || list.contains(&format!("\"{name}\"")), "add {name} to doctests.rs");
    }
}

/// A page's commands run in order, in a folder that has a copy of `examples`.
#[test]
#[cfg(unix)]
#[ignore = "trains and studies the examples, which wants a release build"]
fn every_command_runs() {
    let program = Path::new(env!("CARGO_BIN_EXE_isocortex"));
    let path = format!("{}:{}", program.parent().unwrap().display(), env::var("PATH").unwrap());
    let shell = |script: &str, sandbox: &Sandbox| {
        Command::new("sh")
            .args(["-c", &format!("ulimit -t {CPU_SECONDS}; {script}")])
            .current_dir(sandbox.path(""))
            .env("PATH", &path)
            .stdin(Stdio::null())
            .output()
            .unwrap()
    };
    let (mut count, mut faults) = (0, Vec::new());
    for (name, page) in pages() {
        let sandbox = Sandbox::new();
        copy_folder(Path::new(&repository("examples")), &sandbox.path("examples"));
        let made = shell(READERS_FILES, &sandbox);
        assert!(made.status.success(), "{made:?}");
        let scripts = blocks(&page).into_iter().filter(|(it, _)| ["sh", "bash"].contains(it));
        for line in scripts.flat_map(|(_, code)| commands(&code)) {
            // A stand-in makes way for the real thing.
            if let Some(output) = line.split(' ').skip_while(|word| *word != "-o").nth(1) {
                let _ = fs::remove_file(sandbox.path(output));
            }
            count += 1;
            if needs_download(&line, &sandbox) {
                faults.push(format!("{name}: {line}\nthis would download a data set"));
                continue;
            }
            let output = shell(&line, &sandbox);
            // Some commands are there to show a model that does not converge.
            if !matches!(output.status.code(), Some(0 | 3)) {
                let said = String::from_utf8_lossy(&output.stderr);
                faults.push(format!("{name}: {line}\n{}: {said}", output.status));
            }
        }
    }
    assert!(faults.is_empty(), "{}\nMend them, or put `{MARK} why -->` above.", faults.join("\n"));
    assert!(count >= 10);
}
