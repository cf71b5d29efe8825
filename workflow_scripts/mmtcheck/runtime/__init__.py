"""The running process: its log, its device, and the user's code."""
