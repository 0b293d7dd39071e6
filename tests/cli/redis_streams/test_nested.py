"""A message is read as a line of JSON Lines is."""

import json
from contextlib import closing

from streamdens.io import read


def test_nested_messages_with_units(server):
    server.add([{"json": json.dumps({"data": {"took": "250 ms"}, "outcome": {"label": "slow"}})}])
    with closing(read(server.url, target="outcome.label")) as events:
        assert next(events) == ({"data.took": 0.25}, "slow")
