"""From `params.yaml` to validated, frozen settings for every stage. No torch."""
