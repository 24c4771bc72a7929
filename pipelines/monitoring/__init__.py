"""What a job tells those who run it: counts, estimates, status and metrics."""
