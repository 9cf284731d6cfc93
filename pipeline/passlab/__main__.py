"""`python -m passlab`."""

from passlab.commands._main import main

main()
