"""Runs one query on one peer engine, in a process of its own."""
