"""Speed, as ratios against other tools in the same run. See docs/benchmarks.md."""
