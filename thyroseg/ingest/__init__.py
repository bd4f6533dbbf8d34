"""Reads a team's folder of scans and labels into one manifest. Nothing here writes to it."""
