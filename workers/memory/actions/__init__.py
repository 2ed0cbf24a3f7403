"""What requests do. An action reads the store, asks the rules, and commits one record."""
