"""Makes scans, clips and label files with known answers, for the tests and the benchmarks."""
