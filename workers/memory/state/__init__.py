"""These views hold what the committed records add up to. They are told each record, and read nothing."""
