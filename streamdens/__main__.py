"""`python -m streamdens` is the `streamdens` command."""

from streamdens.cli import main

if __name__ == "__main__":
    main()
