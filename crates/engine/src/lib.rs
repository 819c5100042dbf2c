//! Shards, schedules and verdicts.
