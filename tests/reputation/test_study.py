import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.studies.reputation import evaluation
from gigsignal.studies.reputation.recipe import Decomposition, Projection, aggregate
from gigsignal.studies.reputation.sample import X, Z


@pytest.fixture(scope="module")
def reputations():
    rng = np.random.default_rng(0)
    columns = pd.DataFrame(rng.random((2000, 4)), columns=["running_mean", "bayesian_average", "paper", "default"])
    return columns, (columns.default**2 + rng.normal(0, 0.2, 2000) * columns.paper).to_numpy()


def test_table_3_matches_statsmodels(reputations):
    columns, ratings = reputations
    table = evaluation.regressions(columns, ratings).query("specification == 'A8'").set_index("term")
    design = columns.join((columns**2).add_suffix("_squared"))[table.index]
    assert list(design.columns[::2]) == ["running_mean", "bayesian_average", "paper"]
    expected = sm.OLS(ratings, sm.add_constant(design)).fit(cov_type="HC1")
    figures = np.c_[expected.params, expected.bse, expected.pvalues, [expected.rsquared] * 7][1:]
    np.testing.assert_allclose(table[["estimate", "std_error", "p_value", "r2"]], figures)


def test_table_4_finds_the_known_noise_and_no_information_in_a_useless_reputation(reputations):
    table = evaluation.predictive_performance(*reputations, seed=0).set_index("model")
    assert table.mse["default"] == pytest.approx(0.2**2 / 3, abs=table.mse_margin["default"])
    assert table.mutual_information["default"] > 0.5 > 0.02 > table.mutual_information["running_mean"]
    assert table.kendall_p["default"] < 0.001 < table.kendall_p["running_mean"]


def test_the_papers_model_sums_to_a_rating_and_sees_only_earlier_ones(rated):
    contracts = rated.sort_values(["contractor_id", "rated"], ignore_index=True).reindex(columns=[*rated, *Z, *X])
    training = (contracts.split == "train").to_numpy()
    weights = Decomposition.learn(contracts.skills[training], 2, seed=0).weights(contracts.skills)
    np.testing.assert_allclose(weights.sum(axis=1), 1)

    def project(contracts):
        reputation = contracts.groupby("contractor_id").rating.expanding().mean().droplevel(0)
        return [Projection(contracts.assign(current_reputation=reputation), w, training) for w in weights.T]

    hmms = [search(p.sequences(training), "gaussian", Budget((3,), 2), 0)[0].hmm for p in project(contracts)]
    expected, moment = aggregate(project(contracts), hmms), contracts.rated.median()
    assert expected.mean() == pytest.approx(contracts.rating.mean(), abs=0.03)
    changed = aggregate(
        project(contracts.assign(rating=contracts.rating.where(training | (contracts.rated < moment), 0))), hmms
    )
    np.testing.assert_allclose(changed[contracts.ended <= moment], expected[contracts.ended <= moment])
    assert not np.allclose(changed, expected)
