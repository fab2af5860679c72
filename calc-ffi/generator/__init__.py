"""Writes the typed half of each binding from the catalogue of operations."""
