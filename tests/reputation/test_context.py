import numpy as np

from gigsignal.reputation.scans import DAY


def test_peers_and_cutoffs_match_a_plain_loop(rated, trained, local):
    contracts, _ = local.with_context(rated, trained.norms, informs=rated.split != "test")
    for contract in contracts.sample(150, random_state=0).itertuples():
        same_rater = contracts[(contracts.rater == contract.rater) & (contracts.rated <= contract.rated)]
        peers = same_rater[same_rater.informs & (same_rater.contractor_id != contract.contractor_id)]
        assert contract.peers == len(peers)
        assert np.isclose(contract.peer_total, peers.residual.sum())
        assert contract.rehires == (same_rater.contractor_id == contract.contractor_id).sum() - 1
        assert contract.cutoff == min(
            [contract.ended, *contracts.rated[contracts.informs & (contracts.post_id == contract.post_id)]]
        )


def test_the_market_level_is_a_faded_mean_of_earlier_days(rated, trained, local):
    contracts, calendar = local.with_context(rated, trained.norms)
    times = np.r_[0, contracts.rated.sample(20, random_state=0), contracts.rated.max() + 40 * DAY]
    for time, level in zip(times, calendar.level(30).at(times), strict=True):
        earlier = contracts[contracts.rated // DAY < time // DAY]
        weights = earlier.filter(like="weight_").mul(0.5 ** ((time // DAY - earlier.rated // DAY) / 30), axis=0)
        np.testing.assert_allclose(level, earlier.residual @ weights / (weights.sum() + 20), atol=1e-12)
