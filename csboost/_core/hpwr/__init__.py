"""Finding and matching patterns."""
