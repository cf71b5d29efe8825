"""What the Snakefile needs to know: which jobs a study has, and their files and arguments."""
