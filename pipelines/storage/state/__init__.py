"""What an output folder remembers between batches and runs, in SQLite."""
