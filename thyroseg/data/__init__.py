"""TN3K, a user's folder and phantoms; their splits; the sample store. No torch."""
