"""`python -m mammolens`, which `torchrun -m` needs."""

from mammolens.cli import main

if __name__ == "__main__":
    main()
