"""These modules turn what a host records into entries and turns that are the same for every host."""
