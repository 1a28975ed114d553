"""The HPWR-style associative classifier. "Step n" is a step of reference/HPWR.md."""
