"""Times `pcr_core.fit` beside scikit-learn. The method is in docs/benchmarks.md."""
