"""ray job submit -- python jobs/induce_senses.py CONFIG [KEY=VALUE ...]"""

import sys

from polyspark.cli import app

if __name__ == "__main__":
    app(["induce", *sys.argv[1:]], prog_name="polyspark")
