"""Metrics and their intervals. No torch."""
