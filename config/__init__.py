"""Files that ship with the package: the first soul.md, example jobs and systemd units."""
