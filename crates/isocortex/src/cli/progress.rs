//! The progress bar of training and testing, and stopping them with Ctrl-C.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use super::{Status, output};
use crate::{model::Phase, training::Event};

const SAMPLES: &str = "{msg} {wide_bar} {human_pos}/{human_len}, {per_sec:.0}, {eta} left";
const BYTES: &str = "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left";

/// Draws events on standard error, if that is a terminal.
pub struct Progress<'a> {
    phases: &'a [Phase],
    download: OnceLock<ProgressBar>,
    samples: OnceLock<ProgressBar>,
}

fn bar(template: &str, done: u64, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let bar = ProgressBar::new(total).with_style(style).with_position(done);
    bar.reset_eta();
    bar
}

impl<'a> Progress<'a> {
    pub fn new(phases: &'a [Phase]) -> Self {
        Progress { phases, download: OnceLock::new(), samples: OnceLock::new() }
    }

    pub fn show(&self, event: Event) {
        let samples = |done, total| {
            let bar = self.samples.get_or_init(|| {
                self.download.get().map(ProgressBar::finish_and_clear);
                bar(SAMPLES, done, total)
            });
            bar.set_position(done);
            bar
        };
        match event {
            Event::Download(download) => {
                let bar = self.download.get_or_init(|| bar(BYTES, 0, 0));
                bar.set_message(format!(
                    "downloading {}",
                    download.url.rsplit('/').next().unwrap_or_default()
                ));
                bar.set_length(download.total.unwrap_or(download.received));
                bar.set_position(download.received);
            }
            Event::Training { record, phase } => {
                let name = self.phases.get(phase).and_then(|phase| phase.name.as_ref());
                let mut message = match (name, self.phases.len()) {
                    (Some(name), _) => name.escape_debug().to_string(),
                    (None, ..=1) => "training".to_owned(),
                    (None, count) => format!("phase {} of {count}", phase + 1),
                };
                let last = record.curve.last().filter(|point| point.phase == phase);
                message.extend(
                    last.and_then(|point| point.error).map(|error| format!(", error {error:.3}")),
                );
                samples(record.samples, record.total).set_message(message);
            }
            Event::SaveFailed(error) => {
                self.samples.get().unwrap_or(&ProgressBar::hidden()).suspend(|| output::warn(error))
            }
            Event::Testing { done, total } => samples(done, total).set_message("testing"),
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.download
            .get()
            .into_iter()
            .chain(self.samples.get())
            .for_each(ProgressBar::finish_and_clear);
    }
}

/// Makes Ctrl-C, or a job scheduler's SIGTERM, raise `stop`. A second one ends the program at once.
pub fn catch_signals(stop: &Arc<AtomicBool>) {
    for signal in [SIGINT, SIGTERM] {
        let caught =
            flag::register_conditional_shutdown(signal, Status::Interrupted as i32, stop.clone())
                .and_then(|_| flag::register(signal, stop.clone()));
        if let Err(error) = caught {
            output::warn(format_args!("an interruption will not save a checkpoint: {error}"));
        }
    }
}
