"""Metrics, their intervals and the run record."""
