"""When to stop boosting, and how many rounds to keep."""

from math import inf


def has_stalled(losses: list[float], base_loss: float, patience: int) -> bool:
    """Whether so many rounds, and a fifth of those before, have passed without a real gain.

    An interaction may take a while to yield its first, so the least wait in all is twice as long.
    """
    to_beat, last_gain = inf, 0
    for t, loss in enumerate(losses, 1):
        if loss < to_beat:
            to_beat, last_gain = loss - 1e-3 * base_loss, t
    return len(losses) >= max(1.2 * last_gain + patience, 2 * patience)


def rounds_to_keep(losses: list[float]) -> int:
    """Averaging the models undoes some overfitting, so go on while the loss is near its least."""
    least = min(losses)
    return max(t for t, loss in enumerate(losses, 1) if loss <= 1.005 * least)
