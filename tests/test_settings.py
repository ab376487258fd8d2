from pathlib import Path

import pytest

from gigsignal.errors import SettingsError
from gigsignal.settings.loading import load_settings

CONF = Path(__file__).parents[1] / "conf"


def test_an_override_changes_one_setting_of_the_file_and_keeps_its_neighbours(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_text("seed: 3\ninputs:\n  bids: {table: dw.bids, columns: {post_id: job_id}}\n")
    settings = load_settings(file, ["inputs.bids.columns.hired=status = 'awarded'", "ratings.scale=[0,100]"])
    assert settings.seed == 3
    assert settings.ratings.scale == (0, 100)
    assert settings.inputs.bids.table == "dw.bids"
    assert settings.inputs.bids.columns == {"post_id": "job_id", "hired": "status = 'awarded'"}


def test_a_table_inherits_the_spelling_that_it_does_not_set():
    inputs = load_settings(
        overrides=["inputs.encoding=windows-1252", "inputs.bids.encoding=utf-16", "inputs.decimal=,"]
    ).inputs
    assert (inputs.source("posts").encoding, inputs.source("bids").encoding) == ("cp1252", "utf-16")
    assert inputs.source("bids").decimal == ","


def test_spark_settings_keep_their_dots():
    overrides = ["spark.speculation=true", "spark.speculation.quantile=0.9", "spark={driver.memory: 8g}"]
    assert load_settings(overrides=overrides).spark_options() == {
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.9",
        "spark.driver.memory": "8g",
    }


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("hiring.splt=[1,0,0]", "hiring.splt is unknown. Did you mean hiring.split"),
        ("rating.scale=[0,1]", "rating.scale is unknown. Did you mean ratings.scale"),
        ("hiring.split=[0.5,0.1,0.1]", "hiring.split .* add up to 1"),
        ("ratings.scale=[5,0]", "ratings.scale .* below"),
        ("hiring.exclude_features=[prise]", "prise is unknown. Did you mean price"),
        ("hiring.extra_features=[hired]", "hired is taken"),
        ("hiring.extra_features=[posts.urgency, posts_urgency]", "posts_urgency is taken"),
        ("hiring.categorical_features=[contractors.country]", "contractors.country is taken"),
        ("hiring.categorical_features=[contracts.kind]", "after any 'posts.' or 'contractors.'"),
        ("inputs.bids.columns.postid=x", "postid is unknown. Did you mean post_id"),
        ("inputs.bids={path: a, table: b}", "only one of path, table and query"),
        ("inputs.encoding=klingon", "klingon is not an encoding"),
        ("inputs.skill_aliases={a: b, b: c, c: b}", "circle: a, b, c, b"),
        ("inputs.skill_aliases={JS: java, js: javascript}", "js means both java and javascript"),
        ("seed", "key=value"),
        ("seed=[", "not valid YAML"),
    ],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(overrides=[override])


def test_all_wrong_settings_are_reported_together():
    with pytest.raises(SettingsError, match=r"(?s)seed.*reputation\.competencies"):
        load_settings(overrides=["seed=x", "reputation.competencies=0"])


def test_scoring_inherits_the_scale_and_extras_unless_they_are_given():
    trained = load_settings(overrides=["ratings.scale=[0,100]", "hiring.extra_features=[age]"]).model_dump(mode="json")
    inherited = load_settings().inheriting(trained)
    assert (inherited.ratings.scale, inherited.hiring.extra_features) == ((0, 100), ("age",))
    assert load_settings(overrides=["ratings.scale=[0,5]"]).inheriting(trained).ratings.scale == (0, 5)


def test_skill_aliases_keep_their_dots_follow_chains_and_are_inherited():
    given = ["inputs.skill_aliases={Node.JS: ' NodeJS', PHP: php}", "inputs.skill_aliases.node  js=node.js"]
    trained = load_settings(overrides=given).model_dump(mode="json")
    nightly = load_settings(overrides=["inputs.decimal=,"]).inheriting(trained).inputs
    assert nightly.skill_aliases == {"node.js": "nodejs", "node js": "nodejs"}
    assert nightly.source("bids").decimal == ","
    assert load_settings(overrides=["inputs.skill_aliases={}"]).inheriting(trained).inputs.skill_aliases == {}
    del trained["inputs"]["skill_aliases"]
    assert load_settings().inheriting(trained).inputs.skill_aliases == {}


def test_the_papers_settings_are_the_studys_defaults():
    paper, default = load_settings(CONF / "paper.yaml"), load_settings()
    assert (paper.hiring.study, paper.reputation.study) == (default.hiring.study, default.reputation.study)


@pytest.mark.parametrize("name", ["local", "cluster", "freelancer"])
def test_each_example_file_is_valid_and_maps_or_names_its_bids(name):
    bids = load_settings(CONF / f"{name}.yaml").inputs.bids
    assert bids.table or bids.columns
