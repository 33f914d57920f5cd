"""For each line of input, an address, runs a server there and waits for its end.

Each is forked after the kernels are loaded, which would otherwise take most of a short life. It prints its
process id. It also tidies all the time, so that kills land in rewrites, checkpoints and trimming too.
"""

import os
import sys

from vicinal import core
from vicinal.server import Settings, history, registry, serve
from vicinal.server.store import merging, tidying

core.warm_up()
core.warm_up = lambda _announce: None
registry._TIDY_SECONDS = tidying.GRACE_SECONDS = 0.01
merging.FEWEST_MERGED, history._MOST_INLINE_BYTES = 8, 1000

for address in sys.stdin:
    if os.fork():
        os.wait()
    else:
        print(os.getpid(), flush=True)
        serve(Settings(address.strip(), "off", store=sys.argv[1]))
        sys.exit()
