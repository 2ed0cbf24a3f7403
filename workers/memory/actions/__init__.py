"""Actions do what requests ask. Each reads the store, asks the rules, and commits one record."""
