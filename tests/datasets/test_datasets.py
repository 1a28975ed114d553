import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from shared_data import shared_file

from csboost import datasets
from csboost.datasets import _sick, fetch_sick_euthyroid

# Rows, features, nominal features, missing cells, positive label, positive rows, credit.
BUNDLED = {
    "breast_cancer_ljubljana": (286, 9, 9, 9, "recurrence-events", 85, "Zwitter"),
    "hepatitis": (155, 19, 13, 167, "DIE", 32, "Gong"),
    "pima": (768, 8, 0, 0, "tested_positive", 268, "Sigillito"),
    "german_credit": (1000, 20, 13, 0, "bad", 300, "Hofmann"),
}
MADE_UP = (
    b"sick-euthyroid,50,M,f,f,f,f,f,f,f,f,f,f,t,y,1.25,y,2,y,3,y,4,y,5,n,?\n"
    b"negative,?,?,t,f,f,f,f,f,f,f,f,f,f,n,?,y,6,y,7,y,8,y,9,y,10\n"
)


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("name", BUNDLED)
def test_published_counts(name, as_frame):
    rows, features, nominal, missing, positive, positives, credit = BUNDLED[name]
    bunch = getattr(datasets, f"load_{name}")(as_frame=as_frame)
    assert bunch.data.shape == (rows, features) == (len(bunch.target), len(bunch.feature_names))
    assert len(bunch.categorical_features) == nominal
    assert np.sum(np.asarray(pd.isna(bunch.data))) == missing
    assert bunch.pos_label == positive
    assert positive in bunch.target_names
    assert np.sum(bunch.target == positive) == positives
    assert credit in bunch.DESCR
    if as_frame:
        assert list(bunch.frame) == [*bunch.feature_names, "class"]
        assert list(np.flatnonzero(bunch.data.dtypes == "category")) == bunch.categorical_features
    else:
        assert bunch.frame is None
        assert bunch.data.dtype == (object if nominal else np.float64)


def test_arrays_need_no_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    X, y = datasets.load_hepatitis(return_X_y=True)
    assert (X[0, 0], X[0, 1], y[0]) == (30.0, "female", "LIVE")
    assert np.isnan(X[0, 17])
    assert set(datasets.load_breast_cancer_ljubljana().data[:, 5]) == {"1", "2", "3"}
    with pytest.raises(ImportError, match="as_frame=True needs pandas"):
        datasets.load_hepatitis(as_frame=True)


@pytest.fixture
def server(monkeypatch):
    """Stands in for UCI on loopback, serving `body` and counting `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(MADE_UP)))
            self.end_headers()
            self.wfile.write(self.server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.body, httpd.requests = MADE_UP, 0
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(_sick, "_URL", f"http://127.0.0.1:{httpd.server_port}/sick.data")
        monkeypatch.setattr(_sick, "_SHA256", sha256(MADE_UP).hexdigest())
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        yield httpd
        httpd.shutdown()
        thread.join()


def test_sick_is_downloaded_once(server, tmp_path):
    home = tmp_path / "new" / "folder"
    frame = fetch_sick_euthyroid(home, as_frame=True).frame
    assert frame.loc[0, ["age", "sex", "goitre", "TSH", "FTI"]].tolist() == [50, "M", "t", 1.25, 5]
    assert frame.loc[1, ["age", "sex", "TSH"]].isna().all()
    X, y = fetch_sick_euthyroid(str(home), return_X_y=True)
    assert (X.shape, y.tolist()) == ((2, 25), ["sick-euthyroid", "negative"])
    assert server.requests == 1
    assert [path.name for path in home.iterdir()] == ["sick-euthyroid.data"]


@pytest.mark.parametrize(
    ("body", "cause"), [(MADE_UP.replace(b"50", b"51"), "checksum"), (MADE_UP[:9], "incomplete")]
)
def test_bad_download_is_not_cached(server, tmp_path, body, cause):
    server.body = body
    with pytest.raises(OSError, match=f"Could not download.*{cause}"):
        fetch_sick_euthyroid(tmp_path)
    assert not list(tmp_path.iterdir())


def test_offline(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError, match=r"Could not download.*data_home"):
        fetch_sick_euthyroid(tmp_path)
    assert not list(tmp_path.iterdir())


def test_no_request_if_forbidden_or_corrupt(server, tmp_path):
    with pytest.raises(FileNotFoundError, match="download_if_missing"):
        fetch_sick_euthyroid(tmp_path, download_if_missing=False)
    (tmp_path / "sick-euthyroid.data").write_bytes(b"edited")
    with pytest.raises(OSError, match=r"corrupt.*Delete it"):
        fetch_sick_euthyroid(tmp_path)
    assert (tmp_path / "sick-euthyroid.data").read_bytes() == b"edited"
    assert server.requests == 0


def test_real_sick_file():
    home = shared_file("data/sick-euthyroid.data").parent
    bunch = fetch_sick_euthyroid(home, download_if_missing=False, as_frame=True)
    expected = pd.read_csv(shared_file("data/sick_euthyroid.csv"))
    assert len(bunch.categorical_features) == 18
    pd.testing.assert_frame_equal(bunch.frame.astype(expected.dtypes), expected)
