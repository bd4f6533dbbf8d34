"""Tables, charts and galleries."""
