"""python -m benchmarks.verdicts [--seed N] [PART ...]"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.verdicts import groups, late_labels, selective, winners

PARTS = {
    "delays": late_labels.delays,
    "breaks": late_labels.breaks,
    "winners": winners.equal_models,
    "groups": groups.equal_groups,
    "power": groups.power,
    "selective": selective.recognition,
}
# Change the rules against other seeds, so that this one stays a fair test. It also draws the shapes of the data.
REPORTING_SEED = 2027

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
parser.add_argument("--seed", type=int, default=REPORTING_SEED)
options = parser.parse_args()
for name in options.parts:
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](np.random.default_rng(options.seed), Path(folder))
