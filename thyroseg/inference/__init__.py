"""Prediction, measurement, their output files and the web page. No torch."""
