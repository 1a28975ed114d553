"""Refits period by period, and scores each period as it would have been decided."""
