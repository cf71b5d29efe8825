"""What lies between the matrix products on a CPU, as C loops. Each has a plain PyTorch form to fall back on."""
