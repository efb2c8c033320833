"""Generated studies whose true effect is known, for each way in which a treatment can be decided.

The treatment is t and the outcome y. Each breaks some assumption of a straight line with equal, independent noise.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

STUDIES = {}


@dataclass
class Drawn:
    data: pd.DataFrame
    truth: float
    roles: dict = field(default_factory=dict)


def study(design, title, sound=True):
    """An unsound study breaks its design's own assumption, so the right answer is doubt."""

    def register(draw):
        STUDIES[draw.__name__] = (design, title, sound, draw)
        return draw

    return register


def table(t, y, **others):
    return pd.DataFrame({"t": t, "y": y, **others})


def coin(rng, eta):
    return (rng.random(np.shape(eta)) < expit(eta)).astype(int)


def ar1(rng, shape, keep):
    noise = rng.normal(size=shape)
    noise[..., 0] /= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], noise)


def named(columns):
    return {f"c{j}": column for j, column in enumerate(columns)}


def adjusted(t, y, truth, columns, **roles):
    return Drawn(table(t, y, **named(columns)), truth, {"confounders": list(named(columns)), **roles})


def panel(t, y, truth, **others):
    unit, year = np.indices(y.shape).reshape(2, -1)
    others = {name: np.broadcast_to(values, y.shape).ravel() for name, values in others.items()}
    data = table(t.ravel(), y.ravel(), region=unit + 1, year=1990 + year, **others)
    return Drawn(data, truth, {"unit": "region", "time": "year", "confounders": list(others)})


def series(t, y, truth, step="7D"):
    return Drawn(table(t, y, week=pd.date_range("2020-01-01", periods=len(y), freq=step)), truth, {"time": "week"})


@study("comparable", "Steps, waves and a product among ten confounders")
def rugged(rng):
    x = rng.normal(size=(10, 2000))
    shared = (x[0] > 0.5) + np.sin(2 * x[1]) + 0.7 * x[2] * (x[3] > 0)
    t = coin(rng, 0.8 * shared - 0.3)
    return adjusted(t, t + 2 * shared + x[4] + rng.normal(size=2000), 1, x)


@study("comparable", "Three causes that act only together")
def threefold(rng):
    x = rng.uniform(size=(5, 3000))
    shared = (x[0] > 0.4) & (x[1] > 0.4) & (x[2] < 0.6)
    t = coin(rng, 1.5 * shared - 0.5)
    return adjusted(t, t + 3 * shared + rng.normal(size=3000), 1, x)


@study("comparable", "Forty weak confounders in 600 rows")
def many_weak(rng):
    x = rng.normal(size=(40, 600))
    t = coin(rng, x.sum(axis=0) / 8)
    return adjusted(t, 0.5 * t + x.sum(axis=0) / 4 + rng.normal(size=600), 0.5, x)


@study("comparable", "A curved confounder in 120 rows")
def small_curved(rng):
    x = rng.normal(size=(3, 120))
    t = coin(rng, 0.6 - 0.6 * x[0] ** 2)
    return adjusted(t, t - x[0] ** 2 + x[1] + rng.normal(size=120), 1, x)


@study("comparable", "Lognormal spending, with a proportional effect")
def lognormal(rng):
    size = rng.normal(size=1500)
    t = coin(rng, 0.7 * size)
    y = np.exp(size + 0.2 * t + rng.normal(0, 0.8, 1500))
    return adjusted(t, y, np.expm1(0.2) * np.exp(0.82), [np.exp(size)])


@study("comparable", "A rare event under a rare treatment")
def rare(rng):
    x = rng.normal(size=(2, 5000))
    t = coin(rng, 0.5 * x[0] - 2.5)
    chances = expit(-3.5 + 0.8 * x[0] + 0.6 * np.array([[0], [1]]))
    return adjusted(t, rng.random(5000) < np.where(t, chances[1], chances[0]), np.diff(chances.mean(axis=1))[0], x)


@study("comparable", "The effect on the treated, who gain most")
def treated(rng):
    x = rng.normal(size=(2, 1500))
    t, gain = coin(rng, 1.2 * x[0] - 1.5), 1 + np.tanh(x[0])
    return adjusted(t, t * gain + x[0] ** 2 + rng.normal(size=1500), gain[t == 1].mean(), x, rows="treated")


@study("comparable", "Survey weights that follow the effect")
def weighted(rng):
    x = rng.normal(size=(2, 1500))
    t, w = coin(rng, 0.6 * x[0]), np.where(x[1] > 0, 4.0, 1.0)
    drawn = adjusted(t, t * (1 + 2 * (x[1] > 0)) + x[0] + rng.normal(size=1500), 2.6, x[:1], weights="w")
    return Drawn(drawn.data.assign(w=w), drawn.truth, drawn.roles)


@study("comparable", "300 towns as a confounder")
def towns(rng):
    town, level = rng.integers(0, 300, 3000), rng.normal(size=300)
    t = coin(rng, level[town])
    return adjusted(t, t + 2 * level[town] + rng.normal(size=3000), 1, [np.char.add("town ", town.astype(str))])


@study("comparable", "Twelve clusters of unequal size, assigned whole")
def few_clusters(rng):
    site = np.repeat(np.arange(12), rng.integers(5, 120, 12))
    t, x = (rng.permutation(12) < 4)[site], rng.normal(size=(2, len(site)))
    x[1] = rng.normal(size=12)[site]
    drawn = adjusted(
        t, t + x.sum(axis=0) + rng.normal(0, 0.6, 12)[site] + rng.normal(size=len(site)), 1, x, unit="site"
    )
    return Drawn(drawn.data.assign(site=site), 1, drawn.roles)


@study("comparable", "A skewed amount with a straight effect")
def skewed_amount(rng):
    x = rng.normal(size=(3, 1500))
    t = np.exp(0.5 * x[0] + 0.6 * rng.normal(size=1500))
    return adjusted(t, t + np.exp(x[0]) + (1 + t / 2) * rng.normal(size=1500), 1, x)


@study("comparable", "An amount with diminishing returns")
def diminishing(rng):
    x = rng.normal(size=(3, 1500))
    t = np.exp(0.4 * x[0] + 0.5 * rng.normal(size=1500))
    return adjusted(t, 2 * np.log(t) + x[0] + rng.normal(size=1500), np.mean(2 / t), x)


@study("comparable", "An amount whose effect bends faintly")
def faint_bend(rng):
    x = rng.normal(size=(2, 600))
    t = rng.gamma(3, np.exp(0.3 * x[0]) / 3)
    return adjusted(t, t - 0.1 * t**2 + x[0] + rng.normal(size=600), np.mean(1 - 0.2 * t), x)


@study("comparable", "An amount that varies most where it matters least")
def uneven_amount(rng):
    x = rng.normal(size=(2, 1500))
    t, slope = x[1] + np.where(x[0] > 0, 2, 0.7) * rng.normal(size=1500), np.where(x[0] > 0, 0.5, 1.5)
    return adjusted(t, slope * t + x[1] + rng.normal(size=1500), 1, x)


@study("comparable", "Nobody over a certain age goes untreated", sound=False)
def no_overlap(rng):
    age = rng.uniform(20, 80, 1500)
    t = np.maximum(age > 62, coin(rng, np.zeros(1500)))
    gain = 1 + 3 * (age > 62)
    return adjusted(t, t * gain - 2 * (age > 62) + rng.normal(size=1500), gain.mean(), [age])


@study("within", "Sites that treat few gain most")
def sites(rng):
    site, share = np.repeat(np.arange(40), 40), rng.uniform(0.12, 0.6, 40)
    t = (rng.random(1600) < share[site]).astype(int)
    y = 5 * share[site] + t * (4 - 6 * share[site]) + rng.normal(size=1600)
    return Drawn(table(t, y, site=site), 4 - 6 * 0.36, {"unit": "site"})


@study("within", "Prices in a panel, with a curved confounder")
def prices(rng):
    level, heat = rng.normal(size=(50, 1)), rng.normal(size=(50, 12))
    t = level + np.abs(heat) + ar1(rng, (50, 12), 0.6) + rng.normal(size=12)
    return panel(t, -t + 3 * level + 2 * np.abs(heat) + ar1(rng, (50, 12), 0.6), -1, heat=heat)


def advertised(rng, carried):
    t = rng.normal(size=(40, 1)) + ar1(rng, (40, 16), 0.7)
    y = t[:, 3:] + sum(share * t[:, 3 - lag : -lag] for lag, share in enumerate(carried, 1))
    return panel(t[:, 3:], y + rng.normal(size=(40, 1)) + ar1(rng, (40, 13), 0.3), 1)


@study("within", "Advertising that persists, and still acts two periods later")
def carry_over(rng):
    return advertised(rng, [0.6, 0.3])


@study("within", "The same with a carry-over too faint to see surely")
def faint_carry_over(rng):
    return advertised(rng, [0.08])


@study("within", "Promotions follow bad weeks", sound=False)
def promotions(rng):
    demand = ar1(rng, (60, 20), 0.7)
    t = coin(rng, -1.5 * np.roll(demand, 1, axis=1))
    return panel(t, t + demand + rng.normal(size=(60, 1)), 1)


@study("did", "Staggered starts with growing effects")
def staggered(rng):
    since = np.arange(12) - rng.choice([3, 6, 9, 99], 60)[:, None]
    effect = np.maximum(since + 1, 0) / 2
    y = effect + rng.normal(size=(60, 1)) + rng.normal(size=12) + ar1(rng, (60, 12), 0.6)
    return panel(1 * (since >= 0), y, effect[since >= 0].mean())


@study("did", "Two periods; large firms grow faster and are treated more")
def sized(rng):
    size = rng.normal(size=(300, 1))
    t = coin(rng, size) * np.arange(2)
    return panel(t, t + size * (1 + np.arange(2)) + rng.normal(size=(300, 2)), 1, size=size)


def growing_by_shares(rng, growth):
    size = rng.normal(size=(120, 1))
    t = coin(rng, size) * (np.arange(6) >= 3)
    y = 20 * np.exp(0.4 * size + growth * np.arange(6)) + 2 * t + rng.normal(0, 1.5, (120, 6))
    return panel(t, y, 2)


@study("did", "All grow by the same share, and the large are treated more")
def proportional(rng):
    return growing_by_shares(rng, 0.04)


@study("did", "The same with growth too faint to see surely")
def faintly_proportional(rng):
    return growing_by_shares(rng, 0.01)


@study("did", "A curved confounder that swings more widely after the start")
def curved_after(rng):
    t = (np.arange(60)[:, None] < 25) * (np.arange(10) >= 6)
    heat = rng.normal(size=(60, 10)) * (1 + 0.6 * t)
    return panel(t, t + heat**2 + rng.normal(size=(60, 1)) + rng.normal(size=(60, 10)), 1, heat=heat)


@study("did", "Firms of middling age grow fastest and are treated more")
def curved_course(rng):
    age = rng.normal(size=(300, 1))
    t = coin(rng, 0.7 - 0.7 * age**2) * np.arange(2)
    return panel(t, t - 0.6 * age**2 * np.arange(2) + rng.normal(size=(300, 2)), 1, age=age)


@study("did", "The treated were drifting away slowly", sound=False)
def drifting(rng):
    group = np.arange(40)[:, None] < 15
    y = rng.normal(size=(40, 1)) - 0.2 * group * np.arange(14) + rng.normal(0, 0.7, (40, 14))
    return panel(1 * (group & (np.arange(14) >= 8)), y, 0)


def regions(rng, treated, count=35, periods=28, start=18):
    tides = rng.normal(0, 0.5, (3, periods)).cumsum(axis=1)
    t = np.zeros((count, periods), int)
    t[:treated, start:] = 1
    noise = rng.lognormal(-0.7, 0.5, (count, 1)) * ar1(rng, (count, periods), 0.6)
    return panel(t, rng.normal(20, 3, (count, 1)) + rng.normal(size=(count, 3)) @ tides + noise + 2 * t, 2)


@study("synthetic", "One region of 35, with shared tides and unequal noise")
def one_region(rng):
    return regions(rng, 1)


@study("synthetic", "Three regions of 35")
def three_regions(rng):
    return regions(rng, 3)


@study("synthetic", "One region of eight, over eight periods")
def short_panel(rng):
    return regions(rng, 1, 8, 8, 5)


@study("synthetic", "One of 30 regions that each wander")
def wandering_regions(rng):
    t = np.zeros((30, 25), int)
    t[0, 17:] = 1
    return panel(t, rng.normal(size=(30, 25)).cumsum(axis=1) + 3 * t, 3)


@study("synthetic", "One region of 30 has a heat wave, and heat acts on a curve")
def heat_wave(rng):
    t = np.zeros((30, 24), int)
    t[0, 16:] = 1
    heat = rng.normal(size=(30, 24)) + 1.2 * t
    return panel(t, 2 * t + heat**2 + rng.normal(size=(30, 1)) + 0.5 * ar1(rng, (30, 24), 0.4), 2, heat=heat)


@study("series", "A launch in a seasonal monthly series")
def seasonal(rng):
    month = np.arange(72)
    t = 1 * (month >= 54)
    return series(t, 0.1 * month + rng.normal(0, 3, 12)[month % 12] + 2 * t + ar1(rng, 72, 0.5), 2, "MS")


@study("series", "A launch in a random walk")
def random_walk(rng):
    t = 1 * (np.arange(120) >= rng.integers(30, 100))
    return series(t, rng.normal(size=120).cumsum() + 3 * t, 3)


@study("series", "A launch in a series whose growth wanders")
def wandering_growth(rng):
    t = 1 * (np.arange(150) >= rng.integers(40, 120))
    return series(t, (0.4 * ar1(rng, 150, 0.85) + rng.normal(size=150)).cumsum() + 3 * t, 3)


@study("series", "A launch whose effect keeps growing")
def growing(rng):
    effect = np.maximum(np.arange(120) - 79, 0) / 5
    return series(1 * (effect > 0), 0.05 * np.arange(120) + effect + ar1(rng, 120, 0.4), effect[80:].mean())


@study("series", "A launch after 18 of 24 months")
def short_series(rng):
    t = 1 * (np.arange(24) >= 18)
    return series(t, 0.1 * np.arange(24) + 2 * t + ar1(rng, 24, 0.4), 2, "MS")


@study("series", "A launch in a slow swell under daily noise")
def swell(rng):
    t = 1 * (np.arange(400) >= rng.integers(150, 330))
    return series(t, 0.12 * rng.normal(size=400).cumsum() + rng.normal(size=400) + t, 1, "D")


@study("series", "Two unrelated series wander")
def unrelated(rng):
    return series(*rng.normal(size=(2, 150)).cumsum(axis=1), 0)


@study("series", "Spending and sales share a yearly season")
def spending(rng):
    season = np.sin(2 * np.pi * np.arange(156) / 52.18)
    t = 5 + season + 0.5 * ar1(rng, 156, 0.6)
    return series(t, t + 3 * season + ar1(rng, 156, 0.5), 1)


@study("series", "Weekly spending with diminishing returns")
def saturating(rng):
    t = np.exp(0.5 * ar1(rng, 156, 0.5))
    return series(t, 3 * np.log(t) + ar1(rng, 156, 0.5), np.mean(3 / t))


@study("series", "A confounder of weekly spending that acts on a curve")
def curved_weather(rng):
    heat = ar1(rng, 156, 0.4)
    t = 5 + 0.4 * heat**2 + rng.normal(size=156)
    drawn = series(t, t + heat**2 + ar1(rng, 156, 0.4), 1)
    return Drawn(drawn.data.assign(heat=heat), 1, drawn.roles | {"confounders": ["heat"]})


def surveys(rng, periods, shock):
    group, wave, age = rng.integers(0, 2, 3000), rng.integers(0, periods, 3000), rng.normal(size=3000)
    t = group * (wave >= periods // 2)
    age += 0.4 * t
    y = group + 0.3 * wave + age**2 + 0.5 * t + rng.normal(0, shock, (2, periods))[group, wave] + rng.normal(size=3000)
    return Drawn(
        table(t, y, group=group, wave=wave, age=age), 0.5, {"unit": "group", "time": "wave", "confounders": ["age"]}
    )


@study("two_groups", "Two surveys of two groups")
def two_surveys(rng):
    return surveys(rng, 2, 0)


@study("two_groups", "Eight surveys, in which a whole group has good and bad years")
def eight_surveys(rng):
    return surveys(rng, 8, 0.15)


def scored(x, y, truth, t=None, **others):
    data = table(1 * (x >= 0) if t is None else t, y, score=x, **others)
    return Drawn(data, truth, {"score": "score", "cutoff": 0, "confounders": list(others)})


@study("cutoff", "A wavy score")
def wavy(rng):
    x = rng.uniform(-1, 1, 1500)
    return scored(x, np.sin(4 * x + 0.7) + 0.5 * (x >= 0) + rng.normal(0, 0.5, 1500), 0.5)


@study("cutoff", "A score that bends sharply just past the cut-off")
def sharp_bend(rng):
    x = 2 * rng.beta(2, 4, 1000) - 1
    curve = np.where(x < 0, 2 * x + 3 * x**2, 15 * x - 45 * x**2 + 45 * x**3 - 15 * x**4)
    return scored(x, curve + (x >= 0) + rng.normal(0, 0.2, 1000), 1)


@study("cutoff", "An S-shaped score in whole points, with a covariate")
def whole_points(rng):
    x, age = rng.normal(3, 15, 4000).round(), rng.normal(size=4000)
    return scored(x, 3 * np.tanh(x / 12) + age + (x >= 0) + rng.normal(size=4000), 1, age=age)


@study("cutoff", "A long-tailed score that only raises the chance of treatment")
def fuzzy(rng):
    x, keen = rng.lognormal(0, 0.7, 4000) - 1.2, rng.normal(size=4000)
    t = 1 * (keen + 2 * (x >= 0) > 1)
    return scored(x, 2 * np.log(x + 1.2) + keen + t + rng.normal(size=4000), 1, t)


@study("cutoff", "The able steer their score across", sound=False)
def steered(rng):
    x, able = rng.normal(size=4000), rng.random(4000) < 0.4
    x = np.where(able & (x > -0.3), np.abs(x), x)
    return scored(x, x + able + rng.normal(0, 0.5, 4000), 0)


def nudged(rng, push):
    age, keen = rng.normal(size=(2, 2000))
    letter = coin(rng, 0.7 - 0.7 * age**2)
    t = keen + push * letter > 0.5
    y = t + keen - age**2 + (1 + t) * rng.normal(size=2000)
    data = table(np.where(t, "yes", "no"), y, letter=letter, age=age)
    return Drawn(data, 1, {"instruments": "letter", "confounders": ["age"]})


@study("instrument", "A letter, sent mostly to the middle-aged, for a no/yes treatment")
def letter(rng):
    return nudged(rng, 1)


@study("instrument", "A letter that hardly moves anyone", sound=False)
def weak_letter(rng):
    return nudged(rng, 0.08)
