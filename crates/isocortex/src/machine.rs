//! What this machine has to give.

use sysinfo::System;

use crate::Resources;

/// The bytes that this process can still take, within its container's limit if it has one.
pub fn available_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    // A group's `free_memory` leaves out cached files, which would make way.
    let group = system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    machine.into_iter().chain(group).min()
}

/// This many threads, or all cores, and the memory that is available now.
pub fn resources(threads: Option<usize>) -> Resources {
    Resources { threads, memory_limit: available_memory(), ..Resources::default() }
}
