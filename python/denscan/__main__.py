"""``python -m denscan`` is the command."""

from denscan.cli import main

if __name__ == "__main__":
    main(prog_name="denscan")
