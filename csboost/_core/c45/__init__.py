"""Growing and pruning C4.5 trees."""
