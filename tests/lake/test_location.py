from gigsignal.lake.location import OutputLocation


def test_only_a_local_folder_says_how_large_its_input_was(tmp_path):
    for name, size in {"bid_scores/part-0": 30, "task_predictions/part-0": 4, "bid_features/part-0": 500}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(bytes(size))
    assert OutputLocation(str(tmp_path)).input_bytes() == 34
    assert OutputLocation(str(tmp_path / "absent")).input_bytes() == 0
    assert OutputLocation("s3a://bucket/output").input_bytes() is None
    assert OutputLocation(None, ("main", "gigsignal")).input_bytes() is None
