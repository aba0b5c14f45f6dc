"""Lets `python -m footprint` run the command line."""

from footprint.cli.main import main

main()
