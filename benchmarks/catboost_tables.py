"""CatBoost untuned, on the folds of section 12."""

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from measuring import store
from section_12 import folds_of, published_errors

from skm.datasets import tables
from skm.datasets.tables import Problem
from skm.study import intervals, seeds
from skm.study.rivals import contest
from skm.study.seeds import Draw


def error_on_table(draw):
    _, whole, folds = folds_of(draw)
    text = contest.TEXT(whole.X)
    kind = CatBoostClassifier if whole.has_classes else CatBoostRegressor
    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    options["one_hot_max_size"] = 64  # flags, as for the other models, and several times faster
    errors = []
    for fold in folds:
        # CatBoost takes a missing number, but not a missing category.
        train, test = (Problem(p.X.fillna(dict.fromkeys(text, "?")), p.y, p.task) for p in fold)
        model = kind(cat_features=text, random_seed=draw.weights, **options).fit(train.X, train.y)
        errors.append(contest.score(model, test, whole)[0]["error"])
    return np.mean(errors) + contest.OFFSET


def main():
    seeds.make_repeatable()
    roles = tables.index().role
    errors = published_errors().loc[roles.index]
    errors["CatBoost"] = list(seeds.repeat(error_on_table, [Draw(0, i) for i in range(len(roles))]))
    rows = []
    for role, part in errors.groupby(roles, sort=False):
        lead, ranks = intervals.ratio(part["Default SKM"], part.CatBoost), part.rank(axis=1).mean()
        row = {
            "Tables": role.capitalize(),
            "CatBoost ÷ SVM": f"{intervals.ratio(part.CatBoost, part.SVM).value:.3f}",
            "SKM ÷ CatBoost": f"{lead.value:.3f}",
            "Its 95% interval": f"{lead.low:.3f} to {lead.high:.3f}",
            "Mean rank of the SKM": f"{ranks['Default SKM']:.2f}",
            "Mean rank of CatBoost": f"{ranks['CatBoost']:.2f}",
        }
        rows.append(row)
    store("catboost", rows)


if __name__ == "__main__":
    main()
