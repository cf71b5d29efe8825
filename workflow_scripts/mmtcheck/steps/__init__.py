"""What only rules call. Each is a command like those in `commands`, and can be run alone."""
