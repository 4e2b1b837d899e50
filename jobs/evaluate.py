"""python jobs/evaluate.py CONFIG [KEY=VALUE ...]"""

import sys

from polyspark.cli import app

if __name__ == "__main__":
    app(["evaluate", *sys.argv[1:]], prog_name="polyspark")
