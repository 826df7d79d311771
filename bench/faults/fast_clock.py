"""`adtarget serve` on a machine whose clock is a minute fast.

python -m bench.faults.fast_clock PORT
"""

import sys
import time

from adtarget.cli import main

if __name__ == "__main__":
    true_time = time.time_ns
    time.time_ns = lambda: true_time() + 60 * 10**9
    main(["serve", "--bind", f"127.0.0.1:{sys.argv[1]}", "--workers", "1"])
