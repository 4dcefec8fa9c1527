"""Runs a team on a ProgramBench task, and has the official evaluator score what it built."""
