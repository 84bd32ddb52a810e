"""`python -m vitrify.cli`."""

from vitrify.cli import main

main(prog_name="vitrify")
