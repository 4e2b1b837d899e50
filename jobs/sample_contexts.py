"""spark-submit jobs/sample_contexts.py CONFIG [KEY=VALUE ...]"""

import sys

from polyspark.cli import app

if __name__ == "__main__":
    app(["sample", *sys.argv[1:]], prog_name="polyspark")
