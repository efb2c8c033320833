"""How often `find_effect` covers the truth, and how often a green badge sits on an interval that does not.

python -m benchmarks.designs [TRIES] [WORDS IN A STUDY'S NAME OR DESIGN]
"""

import sys
import zlib

import numpy as np

import pathmc_core as pathmc
from benchmarks.studies import STUDIES


def against(truth, answer):
    """Whether the interval covers, whether the badge is green, the error and the standard error."""
    low, high = answer.hdi()
    return low <= truth <= high, answer.causal, answer.mean() - truth, (high - low) / 3.762


def measure(name, tries):
    """Each part of `against`, by try."""
    design, _, _, draw = STUDIES[name]
    rows = []
    for seed in range(tries):
        drawn = draw(np.random.default_rng([seed, zlib.crc32(name.encode())]))
        answer = pathmc.find_effect(drawn.data, "t", "y", **drawn.roles)
        assert answer.design == design, (name, seed, answer.design)
        rows.append(against(drawn.truth, answer))
    return np.array(rows, float).T


def main(tries="300", *words):
    print("| Design | Study | Covers | Green | Green and wrong | Width over error |\n|---|---|---|---|---|---|")
    for name, (design, title, sound, _) in STUDIES.items():
        if not words or any(word in (name, design) for word in words):
            covers, green, errors, sizes = measure(name, int(tries))
            width = f"{np.median(sizes) / np.sqrt(np.mean(errors**2)):.2f}" if sound else ""
            shares = " | ".join(
                f"{share:.0%}" for share in (covers.mean(), green.mean(), (green * (1 - covers)).mean())
            )
            print(f"| `{design}` | {title}{'' if sound else ' (unsound)'} | {shares} | {width} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
