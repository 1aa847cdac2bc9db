"""rtsepd with a backlog so long that it neither hurries nor drops sound, however busy the machine is.

With PIPE_SPEED in the environment, it takes a pipe at that many times real time.
"""

import os
import sys

from rtsep.audio import capture
from rtsep_daemons import sources
from rtsep_daemons.main import main

if __name__ == "__main__":
    capture.MAX_BACKLOG_SECONDS = 3600
    sources._MAX_PIPE_SPEED = float(os.environ.get("PIPE_SPEED", sources._MAX_PIPE_SPEED))
    sys.exit(main())
