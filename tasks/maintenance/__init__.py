"""Background jobs: the lease reaper, the outbox and schedules."""
