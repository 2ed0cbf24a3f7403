"""The owner's web page: a client of `admin.sock`, like the rest of `bxctl`. Start reading at `site.py`."""
