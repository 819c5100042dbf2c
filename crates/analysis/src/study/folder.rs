//! A study on disk.
//!
//! Rows are only ever appended, and a line counts once it has its line end. So whenever a study is
//! killed, what it leaves is a shorter study.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use isocortex_formats::{
    Error, Result,
    files::{Csv, CsvWriter, Source, write_atomically},
};
use serde::{Deserialize, Serialize};

use super::{Cell, Curve, Design, Row, Study, row::Record};

const VERSION: u64 = 1;
const MANIFEST: &str = "study.json";
const MODEL: &str = "model.ron";
const RUNS: &str = "runs.csv";
const CURVES: &str = "curves.csv";

/// All that a study's rows depend on, besides the text of its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The path of the model as it was given. A study may be resumed under another.
    pub name: String,
    /// What is varied.
    pub design: Design,
    /// Whatever else a row depends on, by name, such as a digest of learned weights.
    #[serde(default)]
    pub inputs: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    contents: T,
}

impl Manifest {
    /// The manifest of the study in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let source = Source::read(&folder.join(MANIFEST))?;
        let fault = |error: Error| error.in_file(source.name());
        let invalid = |error| fault(Error::new(format_args!("this is not a study: {error}")));
        let Versioned { version, contents: () } =
            serde_json::from_str(source.text()).map_err(invalid)?;
        if version > VERSION {
            let error = Error::new(format_args!("this study has format version {version}"));
            return Err(fault(error.help("open it with a newer Isocortex")));
        }
        let manifest: Manifest = serde_json::from_str(source.text()).map_err(invalid)?;
        manifest.design.check().map_err(fault)?;
        Ok(manifest)
    }
}

impl Study {
    /// The study in `folder`, as far as it has come.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let Manifest { name, design, .. } = Manifest::read(folder)?;
        let (mut rows, mut curves, mut done) = (Vec::new(), Vec::<Curve>::new(), HashSet::new());
        read_table(&folder.join(RUNS), |record| {
            let row = Row::parse(record)?;
            if row.run >= design.runs() || !done.insert(row.run) {
                let message = format!("run {} comes twice, or is not of this study", row.run);
                return Err(record.row.error(0, Error::new(message)));
            }
            rows.push(row);
            Ok(())
        })?;
        read_table(&folder.join(CURVES), |record| {
            let run = record.required("run")?;
            let point = (record.required("round")?, record.number("residual")?.unwrap_or(0.0));
            match curves.last_mut() {
                Some(curve) if curve.run == run => curve.points.push(point),
                _ if done.contains(&run) => curves.push(Curve { run, points: vec![point] }),
                _ => {}
            }
            Ok(())
        })?;
        let mut study = Study { name, design, rows, curves };
        study.arrange();
        Ok(study)
    }

    /// Writes its rows as CSV, under their headings.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = CsvWriter::new(out);
        csv.row(Row::headings(&self.design))?;
        write_rows(&mut csv, &self.design, &self.rows)
    }
}

/// Shows `visit` each whole line of a CSV file, which need not exist yet.
fn read_table(path: &Path, mut visit: impl FnMut(&Record) -> Result) -> Result {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes.map_err(|error| Error::io("read", path, &error))?,
    };
    let whole = bytes.iter().rposition(|byte| b"\r\n".contains(byte)).unwrap_or(0);
    let text = String::from_utf8_lossy(&bytes[..whole]);
    let source = Source::new(path.display().to_string(), text.trim_start_matches('\u{feff}'));
    let mut rows = Csv::with_header(&source, |row| row.find(&["run"]).is_some()).rows();
    let Some(header) = rows.next() else { return Ok(()) };
    let headings: Vec<_> = header.texts().map(str::to_lowercase).collect();
    rows.try_for_each(|row| visit(&Record { headings: &headings, row }))
}

fn write_rows(csv: &mut CsvWriter<impl Write>, design: &Design, rows: &[Row]) -> io::Result<()> {
    for row in rows {
        for (_, cell) in row.cells(design) {
            match cell {
                Cell::Empty => csv.text(""),
                Cell::Count(count) => csv.text(count),
                Cell::Number(number) => csv.number(number),
                Cell::Text(text) => csv.text(text),
            }?;
        }
        csv.end_row()?;
    }
    csv.flush()
}

fn write_curves(csv: &mut CsvWriter<impl Write>, curves: &[Curve]) -> io::Result<()> {
    for curve in curves {
        for &(round, residual) in &curve.points {
            csv.text(curve.run)?;
            csv.text(round)?;
            csv.number(residual)?;
            csv.end_row()?;
        }
    }
    csv.flush()
}

/// The folder of a study that is being run. While it is open, no other process can open it.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Starts a study of the model with this RON text in `path`, or takes up the same study there,
    /// and gives the rows so far. It refuses a folder that holds a different one.
    pub fn open(path: &Path, manifest: &Manifest, model: &str) -> Result<(Self, Study)> {
        let refusal = |cause: &str| {
            let error = Error::new(cause).in_file(path.display());
            Err(error.help("nothing was changed; give `-o` another folder"))
        };
        let manifest_path = path.join(MANIFEST);
        if !manifest_path.exists() {
            if let Some(name) = [MODEL, RUNS, CURVES].iter().find(|name| path.join(name).exists()) {
                return refusal(&format!("this folder has a `{name}` that belongs to no study"));
            }
            fs::create_dir_all(path).map_err(|error| {
                Error::new(format_args!("cannot make the folder: {error}")).in_file(path.display())
            })?;
            let versioned = Versioned { version: VERSION, contents: manifest };
            write_atomically(&manifest_path, |out| {
                serde_json::to_writer_pretty(&mut *out, &versioned)?;
                writeln!(out)
            })?;
        }
        let lock = File::open(&manifest_path).map_err(|e| Error::io("read", &manifest_path, &e))?;
        // A file system without locks is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return refusal("another process is running a study in this folder");
        }
        let stored = Manifest::read(path)?;
        let model_path = Self::model_in(path);
        let stored_model = model_path.exists().then(|| Source::read(&model_path)).transpose()?;
        let differences = [
            ("varies something else", stored.design.axes != manifest.design.axes),
            ("has other seeds", stored.design != manifest.design),
            ("has other weights, data or options", stored.inputs != manifest.inputs),
            ("has another model or settings", stored_model.is_some_and(|old| old.text() != model)),
        ];
        if let Some((difference, _)) = differences.iter().find(|(_, differs)| *differs) {
            return refusal(&format!("this folder holds a different study, which {difference}"));
        }
        if !model_path.exists() {
            write_atomically(&model_path, |out| out.write_all(model.as_bytes()))?;
        }
        let (folder, study) = (Folder { path: path.to_owned(), _lock: lock }, Study::read(path)?);
        if !study.is_complete() {
            if !folder.has_own_columns(&study)? {
                return refusal("the columns of this unfinished study's `runs.csv` were edited");
            }
            folder.rewrite(&study)?;
        }
        Ok((folder, study))
    }

    /// The model of the study in `folder`, with the options that were common to all its runs.
    pub fn model_in(folder: &Path) -> PathBuf {
        folder.join(MODEL)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds finished runs. Curves go first, since a run counts as done once it has its row.
    pub fn append(&self, design: &Design, rows: &[Row], curves: &[Curve]) -> Result {
        let append = |name, write: &dyn Fn(&mut CsvWriter<File>) -> io::Result<()>| {
            let path = self.path.join(name);
            let file = File::options().append(true).open(&path);
            file.and_then(|file| write(&mut CsvWriter::new(file)))
                .map_err(|error| Error::io("write", &path, &error))
        };
        append(CURVES, &|csv| write_curves(csv, curves))?;
        append(RUNS, &|csv| write_rows(csv, design, rows))
    }

    /// Stores an [arranged](Study::arrange) study in order, unless its table was edited since.
    pub fn finish(&self, study: &Study) -> Result {
        if self.has_own_columns(study)? { self.rewrite(study) } else { Ok(()) }
    }

    /// Whether writing the table again would lose no column that a user has added.
    fn has_own_columns(&self, study: &Study) -> Result<bool> {
        let path = self.path.join(RUNS);
        let Ok(file) = File::open(&path) else { return Ok(true) };
        let mut header = Vec::new();
        io::BufRead::read_until(&mut io::BufReader::new(file), b'\n', &mut header)
            .map_err(|error| Error::io("read", &path, &error))?;
        let source = Source::new("", String::from_utf8_lossy(&header));
        let own = Row::headings(&study.design);
        let header = Csv::new(&source).rows().next();
        Ok(header.is_none_or(|header| header.texts().all(|heading| own.contains(&heading))))
    }

    fn rewrite(&self, study: &Study) -> Result {
        write_atomically(&self.path.join(CURVES), |out| {
            let mut csv = CsvWriter::new(out);
            csv.row(["run", "round", "residual"])?;
            write_curves(&mut csv, &study.curves)
        })?;
        write_atomically(&self.path.join(RUNS), |out| study.write_csv(out))
    }
}
