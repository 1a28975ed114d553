"""The quickstart and the worked examples run, and show what they say they show."""

import re
import runpy
from pathlib import Path

import pytest
from scipy.special import expit

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def output(name, capsys, *arguments):
    runpy.run_path(str(EXAMPLES / name))["main"](list(arguments))
    return capsys.readouterr().out


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern, text)]


def test_quickstart(capsys):
    runpy.run_path(str(EXAMPLES / "quickstart.py"), run_name="__main__")
    text = capsys.readouterr().out
    gains = numbers(r"\n\d+ +[\d.]+ +0\.\d+ +([\d.]+) ", text)
    assert len(gains) == 5
    assert gains == sorted(gains, reverse=True)
    saved, low, high = numbers(r"\d+", re.search("Money saved.*", text.replace(",", ""))[0])
    assert 0 < low < saved < high
    assert numbers(r"Cases flagged +(\d+)", text) == [50]


def test_clinic(capsys, tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    text = output("clinic.py", capsys, "--picture", str(tmp_path / "why.png"))
    pytest.importorskip("matplotlib.pyplot").close("all")
    plain, priced = numbers(r"costs ([\d.]+) a patient", text)
    assert priced < plain
    assert "decision tested_positive" in text
    *parts, total = numbers(r"\n  ([-+][\d.]+)  ", text)
    assert sum(parts) == pytest.approx(total, abs=0.005 * (len(parts) + 1))
    assert [100 * expit(total)] == pytest.approx(numbers(r": probability (\d+)%", text), abs=1)
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")


def test_marketing(capsys):
    plain, one_price, per_row = numbers(r": (-?[\d.]+)%", output("marketing.py", capsys))
    assert per_row > max(plain, one_price, 0)
