"""Starts the program that lies beside this file in the wheel.

It imports next to nothing, as every command waits for it.
"""

import os
import signal
import sys


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
    os.environ.setdefault("UDUNITS2_XML_PATH", f"{folder}/units/udunits2.xml")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(f"{folder}/orrery", ["orrery", *sys.argv[1:]])


if __name__ == "__main__":
    main()
