"""Test sets, the layouts in which they are published, and the conditions under which they are shown."""
