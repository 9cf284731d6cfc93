"""`python -m passlab`."""

from passlab.cli import main

main()
