"""Measures whether a bigger team is worth it: scores, the baseline, sweeps and ProgramBench."""
