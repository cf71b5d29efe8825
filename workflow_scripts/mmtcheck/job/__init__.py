"""What `mmtcheck` means in a rule."""
