import gzip
import hashlib

import numpy as np
import pytest

from skm_extras.datasets import tables
from skm_extras.datasets.tables import load_table


def test_each_table_is_the_one_that_the_index_describes():
    assert tables.index().role.value_counts().to_dict() == {"development": 34, "confirmation": 15}
    for name, entry in tables.index().iterrows():
        text = gzip.decompress((tables.FOLDER / f"{name}.csv.gz").read_bytes())
        assert hashlib.sha256(text).hexdigest() == entry.csv_sha256
        assert load_table(name).X.shape == (entry.rows, entry.features)


def test_a_sample_has_no_copies_and_no_more_rows_than_asked():
    assert len(load_table("cmc").sample(2000, np.random.default_rng(0)).X) == 1473 - 115
    assert len(load_table("cmc").sample(100, np.random.default_rng(0)).y) == 100


@pytest.mark.parametrize("name", ["vowel", "yacht", "glass", "qsar_fish"])
def test_folds_test_each_row_once_and_split_no_group(name):
    table = load_table(name)
    groups = np.arange(len(table.y)) if table.groups is None else table.groups.to_numpy()
    folds = table.folds(np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
