"""Files that may not be redistributed, and so lie in a `shared` folder beside the checkout."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared_file(name):
    """The path of a file such as "data/sick_euthyroid.csv"; skips the test where it is absent."""
    path = SHARED / name
    if not path.is_file():
        pytest.skip(f"needs {name} from the shared folder beside the checkout")
    return path
