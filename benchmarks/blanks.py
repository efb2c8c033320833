"""How often `find_effect` covers the truth once cells are blank, with them filled in and with their rows left out.

python -m benchmarks.blanks [TRIES] [STUDY:WAY ...]
"""

import sys
import zlib
from contextlib import suppress

import numpy as np
from scipy.special import expit

import pathmc_core as pathmc
from benchmarks.designs import against
from benchmarks.studies import STUDIES


def ranks(column):
    return 2 * column.rank(pct=True).to_numpy() - 1


def haphazard(rng, data, confounders):
    """Blanks at random in every column, in two rows of five"""
    return data.mask(rng.random(data.shape) < 1 - 0.6 ** (1 / data.shape[1]))


def skipped(rng, data, confounders):
    """Rows with a low outcome often lack the first confounder"""
    name = confounders[0]
    return data.assign(**{name: data[name].mask(rng.random(len(data)) < expit(-1 - 2 * ranks(data.y)))})


def lost(rng, data, confounders):
    """The outcome is lost mostly where the first confounder and the treatment are high"""
    chance = expit(-1 + 1.5 * ranks(data[confounders[0]]) + ranks(data.t))
    return data.assign(y=data.y.mask(rng.random(len(data)) < chance))


WAYS = {way.__name__: way for way in (haphazard, skipped, lost)}
NAMES = ["rugged", "small_curved", "lognormal", "rare", "treated", "weighted", "skewed_amount", "diminishing"]


def measure(name, way, tries, missing="keep"):
    """Each part of `against`, for the tries that have an answer."""
    rows = []
    for seed in range(tries):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        drawn = STUDIES[name][3](rng)
        confounders = drawn.roles["confounders"]
        own = drawn.data[["t", "y", *confounders]]
        data = drawn.data.assign(**WAYS[way](rng, own, confounders))
        with suppress(pathmc.PathError):
            answer = pathmc.find_effect(data, "t", "y", missing=missing, **drawn.roles)
            rows.append(against(drawn.truth, answer))
    return np.array(rows, float).T


def main(tries="50", *cases):
    print("| Study | Blanks | Covers | Green and wrong | Rows left out: covers | Error over theirs |")
    print("|---" * 6 + "|")
    for name, way in [case.split(":") for case in cases] or [(name, way) for name in NAMES for way in WAYS]:
        covers, green, errors, _ = measure(name, way, int(tries))
        their_covers, _, their_errors, _ = measure(name, way, int(tries), "drop")
        shares = " | ".join(f"{each.mean():.0%}" for each in (covers, green * (1 - covers), their_covers))
        ratio = np.sqrt(np.mean(errors**2) / np.mean(their_errors**2))
        print(f"| {STUDIES[name][1]} | {way} | {shares} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
