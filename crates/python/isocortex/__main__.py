"""`python -m isocortex`."""

from .command import main

main()
