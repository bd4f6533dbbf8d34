"""Run records and figures."""
