"""Put before a job's code, this makes tasks small and holds some of them, so that a fault finds work in flight."""

import json
import os
import time
from importlib import import_module
from pathlib import Path
from unittest.mock import patch


def install(engine, gate, numbers):
    """In the first map that has units of these numbers, each one's first attempt reports to `gate` and waits."""
    patch("polyspark.corpus.splits._TASK_BYTES", (1, 1)).start()
    patch("polyspark.encoding.stage._CONTEXTS_PER_THREAD", 20).start()
    kind = getattr(import_module(f"polyspark.engines.{engine}"), f"{engine.title()}Engine")
    plain_map, driver = kind.map, os.getpid()

    def holding_map(self, function, units):
        def held(numbered):
            import polyspark

            number, unit = numbered
            report = Path(gate, f"held-{number}")
            if number in to_hold and not report.exists():
                draft = report.with_suffix(".draft")
                gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
                draft.write_text(json.dumps([os.getpid(), driver, polyspark.__file__, gpus]))
                draft.rename(report)
                time.sleep(600)
            return function(unit)

        to_hold = numbers if len(units) > max(numbers) else []
        return ((unit, result) for (_, unit), result in plain_map(self, held, list(enumerate(units))))

    kind.map = holding_map
