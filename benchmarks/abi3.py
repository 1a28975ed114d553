"""Time two builds of csboost against each other: what the stable ABI costs.

Each build is a folder that `pip install --no-deps --target` has filled. The two take turns in
processes of their own, and each one's best time counts.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from timeit import timeit

from workloads import rare


@cache
def works(build: Path) -> dict[str, Callable[[], object]]:
    sys.path.insert(0, str(build))
    import csboost
    from csboost.datasets import load_hepatitis

    if not Path(csboost.__file__).is_relative_to(build):
        raise RuntimeError(f"{csboost.__file__} was imported in place of the build in {build}.")
    X, y = rare(100_000)
    # Small tables and single rows spend most on calls into Python, which is where the ABIs differ.
    small = load_hepatitis(return_X_y=True, as_frame=True)
    exact = csboost.AdaC2Classifier(n_jobs=1)
    stump = csboost.C45Classifier(max_depth=1, max_bins=255)
    binned = csboost.AdaC2Classifier(stump, n_estimators=50, cost=1.02, pos_label=1, n_jobs=1)
    cost = csboost.CostBoostClassifier(cost=5, n_jobs=1, random_state=0)
    fitted = csboost.AdaC2Classifier(n_jobs=1).fit(X[:5000], y[:5000])
    return {
        "AdaC2 on C4.5, 5,000 rows": lambda: exact.fit(X[:5000], y[:5000]),
        "AdaC2 on binned stumps, 100,000 rows": lambda: binned.fit(X, y, 1 + 50 * y),
        "CostBoost, 5,000 rows": lambda: cost.fit(X[:5000], y[:5000]),
        "AdaC2 on C4.5, Hepatitis": lambda: [exact.fit(*small) for _ in range(5)],
        "CostBoost, Hepatitis": lambda: cost.fit(*small),
        "predict_proba, 100,000 rows": lambda: fitted.predict_proba(X),
        "predict_proba, one row": lambda: [fitted.predict_proba(X[:1]) for _ in range(200)],
    }


def time_all(build: Path) -> dict[str, float]:
    return {name: timeit(work, number=1) for name, work in works(build).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("native", type=Path)
    parser.add_argument("abi3", type=Path)
    parser.add_argument("--repeats", type=int, default=25)
    args = parser.parse_args()
    builds = args.native.resolve(), args.abi3.resolve()
    pools = [ProcessPoolExecutor(1, get_context("spawn")) for _ in builds]
    rounds = [
        [pool.submit(time_all, build).result() for pool, build in zip(pools, builds, strict=True)]
        for _ in range(args.repeats)
    ]
    print("| work | native, ms | abi3 over native |")
    ratios = []
    for name in rounds[0][0]:
        native, abi3 = (min(times[name] for times in side) for side in zip(*rounds, strict=True))
        ratios.append(abi3 / native)
        print(f"| {name} | {1000 * native:.3g} | {ratios[-1]:.3f} |")
    print(f"| geometric mean | | {geometric_mean(ratios):.3f} |")


if __name__ == "__main__":
    main()
