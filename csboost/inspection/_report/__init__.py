"""`report`: decisions -> measures -> findings -> words, tables and charts."""
