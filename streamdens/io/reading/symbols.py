"""The units that are known by their symbols, and the size of each."""

from decimal import Decimal

PLAIN = ""
# It stands for kelvins or for thousands. A column that is held in K is right either way.
KILO = "K"

_PREFIXES = {
    "": Decimal(1),
    **{prefix: Decimal(1000) ** power for power, prefix in enumerate("kMGTPE", 1)},
    **{prefix: Decimal(1000) ** -power for power, prefix in enumerate("mµn", 1)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
    "K": Decimal(1000),
    "h": Decimal(100),
    "d": Decimal("0.1"),
    "c": Decimal("0.01"),
    "u": Decimal("1e-6"),
}
_LARGE, _SMALL = "k K M G T P E", "m µ u n"
_OF_DATA = f"{_LARGE} Ki Mi Gi Ti Pi Ei"

# The unit that a column is held in, some symbols, their size in it, and the prefixes that they
# take. A symbol in two rows is likelier to mean the first.
_TABLE: list[tuple[str, str, int | str, str]] = [
    ("B", "B byte bytes", 1, _OF_DATA),
    # Kubernetes leaves out the B, and Elasticsearch writes it in lower case.
    *(("B", f"{p}i {p.lower()}b", 1024**power, "") for power, p in enumerate("KMGTP", 1)),
    ("bit", "b bit bits", 1, _OF_DATA),
    ("B", "b", 1, ""),
    ("B/s", "B/s Bps Bs bytes/s", 1, _OF_DATA),
    ("bit/s", "b/s bps bit/s bits/s", 1, _OF_DATA),
    ("m", "m", 1, f"{_SMALL} c k"),
    ("s", "s sec secs", 1, _SMALL),
    ("s", "nanosecond nanoseconds", "1e-9", ""),
    ("s", "microsecond microseconds", "1e-6", ""),
    ("s", "millisecond milliseconds", "1e-3", ""),
    ("s", "second seconds", 1, ""),
    ("s", "m min mins minute minutes", 60, ""),
    ("s", "h hr hrs hour hours", 3600, ""),
    ("s", "d day days", 86_400, ""),
    ("s", "w week weeks", 7 * 86_400, ""),
    ("s", "month months", 30 * 86_400, ""),
    ("s", "year years", 365 * 86_400, ""),
    ("kg", "g", "1e-3", f"{_SMALL} k"),
    ("L", "L l", 1, f"{_SMALL} c d k"),
    ("Pa", "Pa", 1, "h k M G"),
    ("p/s", "p/s pps", 1, f"{_LARGE} m"),
    *(
        (unit, unit, 1, f"{_LARGE} {_SMALL}")
        for unit in ["Hz", "W", "Wh", "J", "Ω", "H/s", "FLOPS"]
    ),
    *((unit, unit, 1, "k K M G") for unit in ["req/s", "ops/s", "io/s", "msg/s"]),
    *((unit, unit, 1, f"{_SMALL} k M") for unit in ["V", "VA", "VAr", "A", "Ah", "N", "bar"]),
    *((unit, unit, 1, "") for unit in [KILO, "%", "‰", "°", "dB", "dBm", "ppm", "rpm"]),
    ("°C", "°C ℃", 1, ""),
    ("°F", "°F ℉", 1, ""),
    (PLAIN, "k K", 10**3, ""),
    (PLAIN, "M Mil", 10**6, ""),
    (PLAIN, "G Bil", 10**9, ""),
    (PLAIN, "T Tri", 10**12, ""),
]


def _tabulate() -> dict[str, dict[str, Decimal]]:
    sizes: dict[str, dict[str, Decimal]] = {}
    for unit, symbols, size, prefixes in _TABLE:
        for symbol in symbols.split():
            for prefix in ["", *prefixes.split()]:
                sizes.setdefault(prefix + symbol, {})[unit] = _PREFIXES[prefix] * Decimal(size)
    return sizes


SIZES = _tabulate()
"""Each symbol's size in each unit that it may belong to, the likeliest first."""
