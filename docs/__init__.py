"""The manual. It is a package so that `bxctl runbook` can read it in any kind of install."""
