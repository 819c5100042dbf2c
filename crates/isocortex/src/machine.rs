//! What this machine has to give.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Resources;

/// The bytes that this process can still take, within the limit of its container or job.
pub fn available_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let me = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    let _ = system.refresh_processes_specifics(ProcessesToUpdate::Some(&[me]), false, nothing);
    let group = system.process(me).and_then(|process| process.cgroup_limits());
    // A group's `free_memory` leaves out cached files, which would make way.
    let group = group.map(|group| group.total_memory.saturating_sub(group.rss));
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    machine.into_iter().chain(group).min()
}

/// This many threads, or all cores, and the memory that is available now.
pub fn resources(threads: Option<usize>) -> Resources {
    Resources { threads, memory_limit: available_memory(), ..Resources::default() }
}
