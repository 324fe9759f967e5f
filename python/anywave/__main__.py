"""Runs the `anywave` command that belongs to the loaded library."""

import os
import signal
import sys

from ._library import lib


def main() -> None:
    folder = lib.path.parent
    installed, built = folder.parent / "bin/anywave", folder / "anywave"
    command = built if built.is_file() else installed
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    try:
        os.execv(command, ["anywave", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"anywave: cannot run {command}: {error.strerror}")


if __name__ == "__main__":
    main()
