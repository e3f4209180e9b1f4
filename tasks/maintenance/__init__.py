"""Background jobs that run inside workers: the lease reaper, the outbox and schedules."""
