import numpy as np

from gigsignal.reputation.scans import DAY


def test_peers_and_cutoffs_match_a_plain_loop(rated, trained, local):
    tasks, _ = local.with_context(rated, trained.norms, informs=rated.split != "test")
    for task in tasks.sample(150, random_state=0).itertuples():
        same_rater = tasks[(tasks.rater == task.rater) & (tasks.rated <= task.rated)]
        peers = same_rater[same_rater.informs & (same_rater.contractor_id != task.contractor_id)]
        assert task.peers == len(peers)
        assert np.isclose(task.peer_total, peers.residual.sum())
        assert task.rehires == (same_rater.contractor_id == task.contractor_id).sum() - 1
        assert task.cutoff == min([task.ended, *tasks.rated[tasks.informs & (tasks.post_id == task.post_id)]])


def test_the_market_level_is_a_faded_mean_of_earlier_days(rated, trained, local):
    tasks, calendar = local.with_context(rated, trained.norms)
    times = np.r_[0, tasks.rated.sample(20, random_state=0), tasks.rated.max() + 40 * DAY]
    for time, level in zip(times, calendar.level(30).at(times), strict=True):
        earlier = tasks[tasks.rated // DAY < time // DAY]
        weights = earlier.filter(like="weight_").mul(0.5 ** ((time // DAY - earlier.rated // DAY) / 30), axis=0)
        np.testing.assert_allclose(level, earlier.residual @ weights / (weights.sum() + 20), atol=1e-12)
