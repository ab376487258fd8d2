import pytest

from gigsignal.answers.expertise import expertise_of_bidders
from gigsignal.lake.lake import Lake
from gigsignal.reputation.lookup import expected_ratings


def test_many_pairs_at_once_get_what_expertise_gives(spark, published):
    rated = published.table("skill_reputations").iloc[0]
    other = min(set(published.table("skills").skill) - {rated.skill})
    sets = [[rated.skill], [rated.skill, other, "no such skill"], ["no such skill"], [], None]
    pairs = [(person, skills) for person in (rated.contractor_id, "a newcomer") for skills in sets]
    rows = spark.createDataFrame(pairs, "contractor_id string, skills array<string>")

    found = expected_ratings(rows, Lake(spark, published.place).read, published.run.model_id("reputation")).collect()

    assert len(found) == len(pairs)
    for person, skills, rating in found:
        assert rating == pytest.approx(expertise_of_bidders(published, skills or [], [person]).expected_rating.item())
