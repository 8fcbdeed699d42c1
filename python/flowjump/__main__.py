"""The `flowjump` command. Its launch files can also name extensions in Python, as ``module:Class``."""

import sys

from flowjump import _native
from flowjump._bridge import Bridge


def main() -> int:
    return _native.main(["flowjump", *sys.argv[1:]], Bridge().factory())


if __name__ == "__main__":
    sys.exit(main())
