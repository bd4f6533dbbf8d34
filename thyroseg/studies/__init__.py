"""The papers' experiments: what to run, and running it through DVC's queue."""
