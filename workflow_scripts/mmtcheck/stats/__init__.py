"""Statistics on arrays. Nothing here knows of translations or photos."""
