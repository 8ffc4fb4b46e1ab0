"""The `harmonium` program."""

import signal
import sys

from . import _native


def main() -> None:
    """Run the program with this process's arguments."""
    # The program has its own way with Ctrl-C, which saves a run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["harmonium", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
