"""Watches a model in use: its inputs, its decisions and, as they arrive, the outcomes."""
