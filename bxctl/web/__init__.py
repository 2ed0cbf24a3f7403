"""Serves the owner's web page, as one more client of `admin.sock`. Start reading at `site.py`."""
