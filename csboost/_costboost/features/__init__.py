"""The features that the trees split on. Each kind has one encoder, and `kinds` lists them."""
