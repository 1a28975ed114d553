"""The votes and weight updates of the paper's boosters."""
