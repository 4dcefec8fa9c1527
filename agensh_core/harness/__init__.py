"""Drives a coding agent over ACP: its preset, its session, and the record of what it said."""
