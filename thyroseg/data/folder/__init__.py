"""A team's own folder of scans and masks. Nothing here writes to it."""
