"""The `senone` command, which `python -m senone` runs too."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit code."""
    # Python's own handler would only note Ctrl-C, for when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["senone", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
