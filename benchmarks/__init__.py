"""Times the core and the service beside their peers. The method is in docs/benchmarks.md."""
