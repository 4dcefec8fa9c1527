"""Runs one task with teams of several sizes, as ordinary headless runs, and compares them."""
