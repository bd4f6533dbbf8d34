"""One thin command for each DVC stage, run as `python -m stages.NAME`."""
