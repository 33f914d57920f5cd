"""python -m soak [--minutes 60] [--seed 0]"""

import argparse
import signal
import sys

from soak.faults import Fault
from soak.rounds import soak


def main() -> None:
    parser = argparse.ArgumentParser("python -m soak", description="Mixed load against one server.")
    parser.add_argument("--minutes", type=float, default=60, help="the time under load")
    parser.add_argument("--seed", type=int, default=0, help="chooses the rows and each caller's calls")
    arguments = parser.parse_args()
    if not arguments.minutes > 0:
        parser.error("--minutes must be above 0")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped too.
    try:
        soak(60 * arguments.minutes, arguments.seed)
    except Fault as fault:
        sys.exit(f"FAILED: {fault}")


if __name__ == "__main__":
    main()
