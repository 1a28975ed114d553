"""A linear term beside the trees, for smooth signals that they follow only roughly."""
