"""`python -m gotensor`, and what makes `torch` mean gotensor in a program and in its children."""
