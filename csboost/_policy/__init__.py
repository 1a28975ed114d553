"""PolicyClassifier: which rows to flag, under costs, a capacity and promised error rates."""
