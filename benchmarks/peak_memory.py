"""Run a command, and give its time and the peak memory of all its processes.

python benchmarks/peak_memory.py polyspark run conf/paper1-open.yaml
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def main(command: list[str]) -> int:
    started, together, largest = time.perf_counter(), 0, 0
    process = subprocess.Popen(command)
    root = psutil.Process(process.pid)
    while process.poll() is None:
        sizes = []
        with suppress(psutil.Error):
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    sizes.append(member.memory_info().rss)
        # Shared pages count once for each process, so the sum errs on the high side.
        together, largest = max(together, sum(sizes)), max([largest, *sizes])
        time.sleep(0.2)
    seconds = time.perf_counter() - started
    print(
        f"{seconds:.1f} s; peak resident memory {together / 1e9:.2f} GB in all, {largest / 1e9:.2f} GB in one process"
    )
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
