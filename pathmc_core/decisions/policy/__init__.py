"""A panel run forward in time: schedules, policies that react, and the free-running check."""
