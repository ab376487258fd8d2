import gigsignal
from gigsignal.inputs.skill_names import with_aliases


def test_check_points_out_likely_pairs_that_no_alias_has_joined(spark, tmp_path, capsys):
    files = {
        "posts": "post_id,skills\n1,Node.js|C|C++|Vue.js|Web 2.0\n2,node.js|C#|VueJS|Web 20\n",
        "contractors": "contractor_id,skills\na,nodejs|Node\u00a0JS|vue.js\n",
        "contracts": "post_id,contractor_id,ended_at,rating\n1,a,2024-01-01,5\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
    gigsignal.check(gigsignal.load_settings(input=tmp_path, inputs={"skill_aliases": {"Vue.js": "VUEJS"}}), spark)
    suggested = capsys.readouterr().out.partition("inputs.skill_aliases:\n")[2].splitlines()
    assert [line for line in suggested if line.startswith("  ")] == ["  nodejs: node.js", "  node js: node.js"]


def test_aliased_skills_stay_sorted_and_distinct(spark):
    rows = spark.sql("SELECT array('a', 'm', 'z') AS skills")
    assert with_aliases(rows, {"a": "z", "m": "it's"}).first().skills == ["it's", "z"]
