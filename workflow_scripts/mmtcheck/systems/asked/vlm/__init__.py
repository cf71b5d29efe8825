"""Vision-language models through transformers."""
