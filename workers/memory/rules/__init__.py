"""What a write, an undo or a forget comes to, and the formats of the files. Pure: no I/O, no clock."""
