"""Draw the results that `speed.py --csv` kept."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("image", type=Path)
    args = parser.parse_args()
    works = pd.read_csv(args.csv).groupby("work", sort=False)
    figure, axes = plt.subplots(
        len(works), figsize=(7, 6.5), height_ratios=works.size(), layout="constrained"
    )
    for ax, (work, results) in zip(axes, works, strict=True):
        colours = ["C0" if name.startswith("csboost") else "0.7" for name in results["model"]]
        bars = ax.barh(results["model"], results["seconds"], color=colours)
        labels = [f"{t:.3g} s" if t > 0.01 else f"{t * 1e6:,.0f} µs" for t in results["seconds"]]
        ax.bar_label(bars, labels, padding=3)
        ax.set_title(str(work), loc="left", fontsize=10, fontweight="bold", pad=2)
        ax.set(xticks=[], xlim=(0, 1.15 * results["seconds"].max()))
        ax.tick_params(length=0)
        ax.invert_yaxis()
        ax.spines[:].set_visible(False)
    figure.supxlabel("Shorter is faster. Each work has its own scale.", fontsize=9)
    figure.savefig(args.image, dpi=100)


if __name__ == "__main__":
    main()
