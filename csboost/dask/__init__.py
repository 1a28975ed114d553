"""Fit and score on a Dask cluster. The rows stay on the workers; docs/distributed.md has more."""

try:
    from csboost.dask._fit import fit
    from csboost.dask._predict import predict, predict_proba
except ImportError as error:
    raise ImportError(f"csboost.dask needs Dask: pip install 'csboost[dask]' ({error})") from error

__all__ = ["fit", "predict", "predict_proba"]
