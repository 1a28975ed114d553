"""Any table, labels and weights, turned into checked arrays."""
