"""Stock fairseq as a second engine, run in its own environment."""
