import numpy as np
import pandas as pd
import pytest

from gigsignal.reputation.competencies import Vocabulary
from gigsignal.reputation.embedding import learn_norms


def weights_of(norms, *skills):
    return (norms.vocabulary.means([skills]) @ norms.weights)[0]


def test_skills_that_are_asked_for_together_form_a_competency(trained, local):
    found = [sorted(competency.top_skills) for competency in trained.competencies]
    assert sorted(found) == sorted(local.TRADES.values())
    np.testing.assert_allclose(trained.norms.weights.sum(axis=1), 1)


def test_a_set_takes_the_mean_of_its_known_skills_and_otherwise_the_market_shares(trained):
    norms = trained.norms
    mean = (weights_of(norms, "java") + weights_of(norms, "logo")) / 2
    np.testing.assert_allclose(weights_of(norms, "java", "logo", "unheard of"), mean)
    np.testing.assert_allclose(weights_of(norms, "unheard of"), 1 / 3, atol=0.05)
    np.testing.assert_array_equal(weights_of(norms), weights_of(norms, "unheard of"))


def test_a_new_skill_is_a_mixture_of_the_learned_skills_that_it_appears_with():
    vocabulary = Vocabulary(["java", "logo"], {})
    sets = [["java", "zig"], ["java", "logo", "zig"], ["java", "zig"], ["alone"], ["alone", "zig"]]
    vocabulary = vocabulary.extended(vocabulary.count_companions(sets))
    np.testing.assert_allclose(vocabulary.means([["zig"], ["alone"]]).toarray(), [[0.75, 0.25, 0], [0, 0, 1]])


def test_real_skill_sets_give_competencies_that_a_person_recognises(real_data, local):
    skills = pd.read_csv(real_data / "freelancer-skills" / "posts.csv").skills.dropna().str.lower().str.split("|")
    norms, _, _ = learn_norms(local.skill_sets(pd.DataFrame({"skills": skills, "category": None, "rating": 1.0})), 5, 0)
    kinds = [("php", "mysql"), ("logo design", "illustrator"), ("articles", "ghostwriting"), ("seo", "link building")]
    owners = [{weights_of(norms, skill).argmax() for skill in kind} for kind in kinds]
    assert [len(owner) for owner in owners] == [1] * 4
    assert len(set.union(*owners)) == 4


@pytest.mark.parametrize(("skills", "found"), [([], 1), (["a"], 1), (["a", "b"], 2)])
def test_there_are_never_more_competencies_than_skills(skills, found, local):
    norms, labels, _ = learn_norms(
        local.skill_sets(pd.DataFrame([{"skills": skills, "category": "", "rating": 1}])), 5, 0
    )
    assert norms.competencies == len(labels) == found
