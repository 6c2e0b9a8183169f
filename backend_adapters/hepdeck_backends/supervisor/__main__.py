"""The supervisor process: `python -m hepdeck_backends.supervisor NAME`. It outlives whoever started it."""

import sys

from hepdeck_backends.supervisor.process import supervise

if __name__ == "__main__":
    supervise(sys.argv[1])
