"""`python -m mbner`, equivalent to the `mbner` command."""

from mbner.cli import main

if __name__ == "__main__":
    main()
