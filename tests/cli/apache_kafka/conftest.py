import os
from contextlib import ExitStack
from itertools import count

import pytest

from ..servers import Reader
from .broker import Broker, Topic

_numbers = count()


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if "KAFKA_JARS" not in os.environ:
        pytest.skip("needs Apache Kafka: run make test-kafka")
    broker = Broker(os.environ["KAFKA_JARS"], tmp_path_factory.mktemp("kafka"))
    try:
        broker.start()
        yield broker
    finally:
        broker.stop()


@pytest.fixture
def topic(broker):
    """A topic with a name of its own, not yet created."""
    return Topic(broker, f"events-{next(_numbers)}")


@pytest.fixture
def new_topic(broker):
    return lambda partitions=1: Topic(broker, f"events-{next(_numbers)}").create(partitions)


@pytest.fixture
def reader():
    """Open Readers, and close them after the test."""
    with ExitStack() as stack:

        def open_reader(url, after=None):
            stack.callback((opened := Reader(url, after)).source.close)
            return opened

        yield open_reader


@pytest.fixture
def labels(broker):
    return Topic(broker, f"labels-{next(_numbers)}")
