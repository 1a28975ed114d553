"""The boosters: one loop, the rules that it is given, and their estimators."""
