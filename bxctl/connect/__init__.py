"""These modules wire a host to this memory, by editing its settings and installing plugins."""
