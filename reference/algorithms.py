"""The algorithms, each as a start, an alpha and an update for the loop of Fig. 1."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import alphas, updates
from .checks import check_choice
from .symbols import Labels, Vector

# The options that each algorithm has, with the default value first.
OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "adaboost": {},
    "adac1": {"alpha_rule": ("bound", "exact")},
    "adac2": {"cost_schedule": ("every_round", "once", "spread")},
    "adac3": {"alpha_rule": ("bound", "exact")},
    "adacost": {"alpha_rule": ("adaboost", "fan"), "start": ("uniform", "cost")},
    "csb1": {"start": ("uniform", "cost"), "vote": ("plain", "expected_cost")},
    "csb2": {"start": ("uniform", "cost"), "vote": ("plain", "expected_cost")},
    "rareboost": {},
}


class Rule(NamedTuple):
    start: Vector  # the first D is proportional to this times the sample weight
    C: Vector  # the costs as `alpha` and `update` take them
    alpha: Callable[[Vector, Vector, Labels, Labels], float]
    update: Callable[[Vector, Vector, Labels, Labels, float], updates.Update]


def check_options(algorithm: str, options: dict[str, str]) -> None:
    check_choice("algorithm", algorithm, OPTIONS)
    for name, value in options.items():
        check_choice(f"an option of {algorithm}", name, OPTIONS[algorithm])
        check_choice(name, value, OPTIONS[algorithm][name])


def make_rule(algorithm: str, options: dict[str, str], C: Vector, T: int) -> Rule:
    """The rule of any algorithm with one alpha a round. The largest of the costs `C` is 1."""
    start = C if options.get("start") == "cost" else [1.0] * len(C)
    least = min(C_i for C_i in C if C_i > 0)
    C_minus = [C_i / least for C_i in C]  # section 4.6.2 wants C_- >= 1

    match algorithm, options.get("alpha_rule") or options.get("cost_schedule"):
        case "adaboost", _:
            return Rule(start, C, _adaboost_alpha, _adaboost_update)
        case "adac1", "exact":
            return Rule(start, C, alphas.exact_alpha, updates.adac1_update)
        case "adac1", _:
            return Rule(start, C, alphas.adac1_alpha, updates.adac1_update)
        case "adac2", "once":  # Eqs. 4.26 to 4.29
            return Rule(C, C, _adaboost_alpha, _adaboost_update)
        case "adac2", "spread":
            C_spread = [C_i ** (1 / T) for C_i in C]
            return Rule(start, C_spread, alphas.adac2_alpha, updates.adac2_update)
        case "adac2", _:
            return Rule(start, C, alphas.adac2_alpha, updates.adac2_update)
        case "adac3", "exact":
            exact_alpha = partial(alphas.exact_alpha, cost_outside=True)
            return Rule(start, C, exact_alpha, updates.adac3_update)
        case "adac3", _:
            return Rule(start, C, alphas.adac3_alpha, updates.adac3_update)
        case "adacost", "fan":
            return Rule(start, C, alphas.adacost_alpha, updates.adacost_update)
        case "adacost", _:
            return Rule(start, C, _adaboost_alpha, updates.adacost_update)
        case "csb1", _:
            return Rule(start, C_minus, _adaboost_alpha, _csb1_update)
        case "csb2", _:
            return Rule(start, C_minus, _adaboost_alpha, updates.csb2_update)
    raise ValueError(f"{algorithm} is not an algorithm with one alpha a round")


def _adaboost_alpha(D: Vector, C: Vector, y: Labels, h: Labels) -> float:
    return alphas.adaboost_alpha(D, y, h)


def _adaboost_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> updates.Update:
    return updates.adaboost_update(D, y, h, alpha)


def _csb1_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> updates.Update:
    return updates.csb1_update(D, C, y, h)
