"""Times every feature on a small and a large input, beside its peer, and prints the table of docs/speed.md.

python benchmarks/suite.py DATA SCRATCH [--only GROUP ...] [--sizes small large]

It needs Linux and `pip install '.[dev,peers]'`. DATA is laid out as `polyspark fetch` does it. The small corpus is
the file named *ewt* in DATA/en, and the large one is all of DATA/en. SCRATCH keeps the inputs that are made of them.
"""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from inputs import Inputs
from measure import Row

GROUPS = ["reading", "encoding", "inducing", "clustering", "skipgram", "using", "engines"]
SIZES = ["small", "large"]
# Ray and Spark probe outside addresses unless told not to.
LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    os.environ.update(LOOPBACK, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    print("| Feature | Peer |", *(f"{size.title()} |" for size in options.sizes))
    print("|---" * (2 + len(options.sizes)) + "|")
    for group in options.only:
        cells: dict[tuple[str, str], dict[str, Row]] = {}
        for size in options.sizes:
            inputs = Inputs(options.data.absolute(), options.scratch.absolute() / size, large=size == "large")
            for row in import_module(f"features.{group}").rows(inputs):
                print(f"{size}: {row.feature}; {row.peer}: {row}", file=sys.stderr, flush=True)
                cells.setdefault((row.feature, row.peer), {})[size] = row
        for (feature, peer), found in cells.items():
            print(f"| {feature} | {peer} |", *(f"{found.get(size, '')} |" for size in options.sizes), flush=True)


if __name__ == "__main__":
    main()
