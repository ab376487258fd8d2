import numpy as np
import pandas as pd

from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.skill_levels import SkillLevels


def test_peers_and_cutoffs_match_a_plain_loop(rated, trained, local):
    contracts, _ = local.with_context(rated, trained.norms)
    for contract in contracts.sample(150, random_state=0).itertuples():
        same_rater = contracts[(contracts.rater == contract.rater) & (contracts.rated <= contract.rated)]
        peers = same_rater[same_rater.contractor_id != contract.contractor_id]
        assert contract.peers == len(peers)
        assert np.isclose(contract.peer_total, peers.residual.sum())
        assert np.isclose(contract.peer_ratings, peers.rating.sum())
        assert contract.rehires == (same_rater.contractor_id == contract.contractor_id).sum() - 1
        assert contract.cutoff == min([contract.ended, *contracts.rated[contracts.post_id == contract.post_id]])


def test_the_market_level_is_a_faded_mean_of_earlier_days(rated, trained, local):
    contracts, calendar = local.with_context(rated, trained.norms)
    times = np.r_[0, contracts.rated.sample(20, random_state=0), contracts.rated.max() + 40 * DAY]
    for time, level in zip(times, calendar.level(30).at(times), strict=True):
        earlier = contracts[contracts.rated // DAY < time // DAY]
        weights = earlier.filter(like="weight_").mul(0.5 ** ((time // DAY - earlier.rated // DAY) / 30), axis=0)
        np.testing.assert_allclose(level, earlier.residual @ weights / (weights.sum() + 20), atol=1e-12)


def test_a_skills_level_among_others_is_a_faded_mean_of_their_earlier_weeks(rated, trained, local):
    contracts, calendar = local.with_context(rated, trained.norms)
    mixtures, owners = trained.norms.vocabulary.means(contracts.skills), pd.factorize(contracts.contractor_id)[0]
    levels = SkillLevels(calendar, 0.7).among_others(mixtures, contracts, owners)
    shares, weeks, excess = mixtures.toarray(), contracts.rated.to_numpy() // (7 * DAY), contracts.rating - 0.7
    for row in range(0, len(contracts), 97):
        weights = 0.5 ** (7 * (weeks[row] - weeks) / 90) * (weeks < weeks[row]) * (owners != owners[row])
        in_skills = (weights * excess) @ shares / (weights @ shares + 10)
        assert np.isclose(levels.skills[row, 1], shares[row] @ in_skills, atol=1e-7)
        assert np.isclose(levels.market[row, 1], weights @ excess / (weights.sum() + 10), atol=1e-7)
