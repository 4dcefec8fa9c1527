"""Measurements. None of them is a test, and every worker in them is simulated."""
