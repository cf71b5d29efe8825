"""Models, their cache and their controls. Nothing here knows a score or a verdict."""
