"""The boosters that add synthetic rows to each round: SMOTEBoost and DataBoost-IM."""
