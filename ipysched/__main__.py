"""Makes `python -m ipysched` the same as the command `ipysched`."""

from .cli.command import main

if __name__ == "__main__":
    main()
