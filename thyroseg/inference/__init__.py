"""From frames to nodules, lesions and measurements, and a user's corrections. No torch."""
