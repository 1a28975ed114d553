"""Compiled kernels. They know arrays, never estimators or DataFrames."""
