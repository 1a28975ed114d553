"""Fitted trees as flat arrays, and the bins that they are grown on."""
