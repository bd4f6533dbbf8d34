"""Model bundles, prediction, measurement and the web page. No torch."""
