"""The C4.5 tree."""
