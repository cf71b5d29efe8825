"""Does this translation model use the image?"""

__version__ = "0.1.0"
