"""Files that are not what they should be, and writes that fail."""

import errno
import hashlib
import json
import pickle
import random
import struct
import tracemalloc

import numpy as np
import pytest

import streamdens as sd
from streamdens import storage
from tests.cases import CASES, DEFAULTS, each, teach

PREFIX = struct.Struct("<8sIQQ")


@pytest.fixture(scope="module")
def data():
    return DEFAULTS[0].trained(50, capacity=20).to_bytes()


def split(data):
    length = PREFIX.unpack_from(data)[2]
    return json.loads(data[PREFIX.size : PREFIX.size + length]), data[PREFIX.size + length : -32]


def join(header, arrays, version=storage.FORMAT_VERSION):
    """Write a file by the documented layout, with a right checksum."""
    text = (
        header if isinstance(header, bytes) else json.dumps(header, separators=(",", ":")).encode()
    )
    body = PREFIX.pack(b"\x89STRDENS", version, len(text), len(arrays)) + text + arrays
    return body + hashlib.sha256(body).digest()


def test_the_layout_is_as_documented(data):
    assert join(*split(data)) == data


def test_each_fault_is_told_apart(data, tmp_path):
    faults = [(data[:n], "truncated") for n in (0, 5, 20, 100, len(data) - 1)]
    faults += [
        (data[:n] + bytes([data[n] ^ 1]) + data[n + 1 :], "damaged")
        for n in (40, len(data) - 900, len(data) - 2)
    ]
    faults += [(data + b"\n", "damaged"), (join(b"[" * 100_000, b""), "damaged")]
    faults += [(pickle.dumps(sd.from_bytes(data)), "foreign"), (b"a,b\n1,2\n", "foreign")]
    faults += [(join(*split(data), version=storage.FORMAT_VERSION + 1), "newer")]
    for bad, word in faults:
        (tmp_path / "model").write_bytes(bad)
        with pytest.raises(ValueError, match=word):
            sd.from_bytes(bad)
        with pytest.raises(ValueError, match=word):
            sd.load(tmp_path / "model")


@each(DEFAULTS)
def test_claimed_sizes_are_not_allocated(case):
    data = case.trained(50).to_bytes()
    sd.from_bytes(data)
    (header, arrays), (snapshot, _) = split(data), storage.unpack(data)
    header["model"]["arrays"]["clock.events"] = ["<i8", 10**12]
    snapshot.arguments |= {name: 10**6 for name in ("capacity", "bins") if case.takes(name)}
    snapshot.arrays |= {"clock.events": np.asarray(10**9), "clock.newest": np.asarray(1e9)}
    for claim in join(header, arrays), storage.pack(snapshot):
        tracemalloc.start()
        with pytest.raises(ValueError, match="damaged"):
            sd.from_bytes(claim)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10 * len(data) + 500_000


def mutate_header(node, rng):
    keys = list(node) if isinstance(node, dict) else range(len(node))
    key = rng.choice(keys)
    if isinstance(node[key], (dict, list)) and node[key] and rng.random() < 0.85:
        mutate_header(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(
            [None, -1, 0, 1, 7, 2.5, 10**30, "x", True, [], {}, [[]], {"tuple": 1}]
        )


def mutate_arrays(data, rng):
    snapshot, _ = storage.unpack(data)
    arrays = next(each.arrays for each in snapshot.walk() if each.arrays)
    name = rng.choice([name for name, array in arrays.items() if array.size])
    array = arrays[name] = arrays[name].copy()
    floats = [np.nan, np.inf, -1e300, 1e300, 1e149, 1e-320] * (array.dtype.kind == "f")
    where = rng.choice([rng.randrange(array.size), slice(None)])
    value = rng.choice([-1, 0, 1, 2, 19, 20, 21, 2**40, 2**62, *floats])
    with np.errstate(over="ignore"):
        array.reshape(-1)[where] = np.array(value).astype(array.dtype)
    return storage.pack(snapshot)


@each(CASES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzzed_files_are_refused_or_safe(case):
    """The checksum is made right, so each file reaches the checks of shapes and ranges."""
    small = (
        {"capacity": 20} if case.takes("capacity") else {"bins": 8} if case.takes("bins") else {}
    )
    data, rng, stream = (
        case.trained(80, **small).to_bytes(),
        random.Random(0),
        list(case.stream(40)),
    )
    outcomes = set()
    for trial in range(240):
        header, arrays = split(data)
        mutate_header(header, rng)
        try:
            model = sd.from_bytes(mutate_arrays(data, rng) if trial % 3 else join(header, arrays))
        except ValueError:
            outcomes.add("refused")
            continue
        outcomes.add("opened")
        try:
            case.answers(model)
            case.answers(teach(model, stream))
        except ValueError:  # such as a changed feature name, which makes the stream's one too many
            pass
    assert outcomes == {"refused", "opened"}


@pytest.mark.parametrize("failing", ["AtomicWriter.sync", "replace_atomic"])
def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch, data, failing):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(data)
    monkeypatch.setattr(f"atomicwrites.{failing}", full_disk)
    with pytest.raises(OSError, match=r"No space.*model"):
        sd.KNNDensity().save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [data]


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    path, link = tmp_path / "model", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    sd.KNNDensity(k=3).save(link)
    assert link.is_symlink()
    assert (sd.load(path).k, path.stat().st_mode & 0o777) == (3, 0o600)
