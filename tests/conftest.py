"""Which tests are slow, and which the installed libraries cannot run."""

import re
from importlib.util import find_spec

import pytest
import sklearn

collect_ignore = ["neighbours"]  # a stage of .ci/prove, which installs what they need

# Long runs of what quicker tests check on less, by pattern of test id. A test may also mark itself.
SLOW = [
    r"adaboost/test_table4.py",
    r"examples/test_reproduce_paper.py",
    # These differ from AdaC2 only in their rule, which has no part in reading a table.
    r"tests/(data|common)/.*\[(.*-)?(Ada(Boost|C1|C3|Cost)|CSB[12]|RareBoost)",
    r"test_extremes.py::test_(an_identifier|half_of_all).*\[(?!(C45|AdaC2|CostBoost)\])",
    r"test_a_promise_holds_for_the_rows_of_new_groups\[(?!large groups score low-unequal)",
    r"test_edits_with_the_checksum_put_right\[(?!(AdaC2|CostBoost|HPWR|Policy|values)\])",
    r"reference/test_j48.py.*sick_euthyroid",
    r"test_boosting_twins.py::test_whole_fit.*options(2|4|5|7|9|12)\]",
    r"test_a_whole_fit\[(clean labels|more values than bins|some of the columns)",
    r"test_sparse_input_gives_the_dense_model_and_is_never_dense_floats",
    r"test_(hostile_input|repeated_fits_do_not_leak)\[(?!(C45|AdaC2|CostBoost|HPWR)\])",
    # Each starts another Python.
    r"test_no_estimator_leaves_a_native_thread|test_a_failed_allocation_is_a_memory_error",
    r"test_importing_|test_the_extra_is_optional",
    r"test_page\[(boosters|distributed|survey|evaluation|probabilities|tutorial).md",
    r"dask/test_faults.py",
    r"test_on_workers.py::(?!test_the_model_is_the_local_one\[(AdaC2|CostBoost)|test_from_parquet)",
    r"test_parallel_with_a_progress_bar\[loky",
    r"test_each_recipe_beats_chance_on_raw_data\[(samplers|genetic|ensembles)",
]
SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))
# Patterns of test ids, each with the first scikit-learn that can run them, and why.
NEEDS_SKLEARN = {
    r"(RareBoost|RealBoost|Policy).*weight_equivalence|checks\[(Shrink|BiasedMinimax)": (
        (1, 7),
        "its check of weights gives the two fits of a two-class estimator different labels",
    ),
    r"compared_with_reference_rows\[from_pandas": ((1, 8), "its transformers lack Arrow tables"),
    r"test_a_cost_leaves_the_ranking_scorers": ((1, 8), "its scorer needs a class named 1"),
    r"test_scorers_and_a_search_that_holds_one": ((1, 8), "it unpickles newer scorers"),
}
HAS_IMBLEARN = find_spec("imblearn") is not None


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    slow = re.compile("|".join(SLOW))
    for item in items:
        if slow.search(item.nodeid):
            item.add_marker(pytest.mark.slow)
        for pattern, (version, why) in NEEDS_SKLEARN.items():
            if version > SKLEARN and re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.skip(reason=f"needs a newer scikit-learn: {why}"))


# imbalanced-learn lags behind scikit-learn, so the newest scikit-learn is tested without it.
def _skip_if_it_needed_imblearn(report, path):
    lacking = r"No module named 'imblearn'|needs imbalanced-learn"
    if (
        report.failed
        and not HAS_IMBLEARN
        and re.search(rf"Error: .*({lacking})", report.longreprtext)
    ):
        report.outcome, report.longrepr = "skipped", (str(path), 0, "needs imbalanced-learn")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skip_if_it_needed_imblearn((yield), collector.path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _skip_if_it_needed_imblearn((yield), item.path)
