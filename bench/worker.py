"""Times one statement: `worker.py DATA.npy SETUP STATEMENT`. It also runs under the peers' older interpreter."""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def main(path: str, setup: str, statement: str) -> None:
    names: dict[str, Any] = {"np": np, "X": np.load(path), "path": path, "note": ""}
    exec(setup, names)
    code = compile(statement, "<statement>", "exec")

    def run() -> float:
        start = time.perf_counter()
        exec(code, names)
        return time.perf_counter() - start

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_bytes("VmRSS")
    times = [run()]
    added = resident_bytes("VmHWM") - before
    # The best of the warm repeats. A run of over five seconds gains nothing from warmth.
    while times[0] < 5 and (len(times) < 3 or (sum(times) < 1 and len(times) < 200)):
        times.append(run())
    print(json.dumps({"seconds": min(times), "bytes_per_point": added / len(names["X"]), "note": str(names["note"])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
