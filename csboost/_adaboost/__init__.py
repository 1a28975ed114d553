"""The boosters of Sun et al. (2007): one loop, and a small rule for each."""
