"""rtsepd with a backlog so long that it neither hurries nor drops sound, however busy the machine is."""

import sys

from rtsep.audio import capture
from rtsep_daemons.main import main

if __name__ == "__main__":
    capture.MAX_BACKLOG_SECONDS = 3600
    sys.exit(main())
