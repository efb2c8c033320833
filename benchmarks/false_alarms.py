"""How often the predictive check complains of a correct model, and how often it finds a planted fault.

Run: python -m benchmarks.false_alarms [repeats]
"""

import sys
from collections import Counter

import pandas as pd

import pathmc_core as pathmc
from pathmc_core.model.families import FAMILIES
from tests.checks.simulated import FAULTS, correct_case

ROWS = (60, 500, 20_000)


def kinds_found(spec: str, frame: pd.DataFrame, family: str) -> set[str]:
    model = pathmc.model(spec, frame, families={"y": family})
    model.fit(draws=500, chains=2)
    return {finding.kind for finding in model.predictive_check("y").findings}


def main(repeats: int) -> None:
    for rows in ROWS:
        count, alarms = repeats if rows < 10_000 else max(1, repeats // 10), []
        for family in FAMILIES:
            found = (kinds_found(*correct_case(family, rows, seed), family) for seed in range(count))
            alarms += [f"{family} {'+'.join(sorted(kinds))}" for kinds in found if kinds]
        print(f"{rows:,} rows: {len(alarms)} false alarms in {count * len(FAMILIES)} fits", dict(Counter(alarms)))
    for name, fault in FAULTS.items():
        hits = sum(fault.kind in kinds_found("y ~ x", fault.frame(500, seed), fault.family) for seed in range(repeats))
        print(f"{name}, 500 rows: found in {hits} of {repeats}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
