"""Events that do not fit the model are pointed out."""

import pytest

from .support import as_csv, make_rows, saved_bytes, taught

ROWS = make_rows(50)


def test_a_saved_feature_cannot_become_the_target(classify):
    taught(ROWS).save("model")
    result = classify(as_csv(ROWS), "--state", "model", "--target", "coat")
    result.assert_refused("'coat' as a feature")
    assert saved_bytes("model") == taught(ROWS).to_bytes()


def test_a_saved_feature_that_the_table_lacks(classify):
    taught(ROWS).save("model")
    options = "--state", "model", "--no-learn"
    assert classify(as_csv(ROWS).replace("mass", "MASS"), *options).err == ""
    assert "['mass'] are not among" in classify(as_csv(ROWS).replace("mass", "kg"), *options).err


@pytest.mark.parametrize("time", [("--time", "at"), ("--set", "time_feature=at")])
def test_a_warning_of_the_model_names_its_line(classify, time):
    rows = [row | {"at": f"2024-01-01T00:{n:02}"} for n, row in enumerate(ROWS)]
    options = "--set", "half_life=1h", *time
    rows[10]["at"] = "2004-01-01T00:10"
    (message,) = classify(as_csv(rows), *options).err.splitlines()
    assert "line 12: the model has learnt an event of 2024-01-01 00:09:00 UTC" in message
