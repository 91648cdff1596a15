"""Lets `python -m nilometerd` stand for the `nilometer` command."""

from nilometerd.cli import main

if __name__ == "__main__":
    main()
