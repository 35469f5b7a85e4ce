"""`python -m gotensor`: runs a program as `python` does, with `torch` resolving to gotensor."""

from gotensor._launcher.main import main

if __name__ == "__main__":
    main()
