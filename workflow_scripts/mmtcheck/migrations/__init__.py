"""Each older stored format, brought forward. The rest of the package knows only the present ones."""
