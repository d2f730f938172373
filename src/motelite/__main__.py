import sys

from motelite.cli import main

if __name__ == "__main__":
    sys.exit(main())
