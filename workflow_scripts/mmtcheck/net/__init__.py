"""HTTP for downloads, translators and chat endpoints, with one policy for retries."""
