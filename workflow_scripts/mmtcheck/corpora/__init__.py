"""From captions as users have them to sentence pairs with photos and splits."""
