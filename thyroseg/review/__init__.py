"""`thyroseg check`: reviews a change by its metrics, without data or torch."""
