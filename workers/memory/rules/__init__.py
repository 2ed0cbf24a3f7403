"""Rules say what a write, an undo or a forget comes to, and how files read. No I/O, no clock."""
