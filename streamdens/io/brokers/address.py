"""What Kafka and Redis have in common: an address, client settings, and outages."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit

from streamdens.io.errors import InputError, log


class Address(NamedTuple):
    """A broker's URL, and the client settings from its query and from a file."""

    url: SplitResult
    in_file: list[tuple[str, str]]

    @property
    def settings(self) -> dict[str, str]:
        return dict(self.in_file + parse_qsl(self.url.query))

    def values_of(self, name: str) -> list[str]:
        """Give all values of a setting that may be repeated: the URL's, or else the file's."""
        in_query = parse_qsl(self.url.query, keep_blank_values=True)
        in_url = [value for key, value in in_query if key == name]
        return in_url or [value for key, value in self.in_file if key == name]

    @property
    def hosts(self) -> str:
        return self.url.netloc.rpartition("@")[2]

    @property
    def public(self) -> str:
        """The URL without the parts that can hold a password."""
        return f"{self.url.scheme}://{self.hosts}{self.url.path}"


def parse_address(text: str, settings_file: Path | None) -> Address:
    # No message here quotes its input, where a password may be.
    malformed = InputError(
        "the broker's URL is malformed; it needs HOST:PORT, and any / ? # @ in a password "
        "must be percent-encoded"
    )
    try:
        url = urlsplit(text)
        hosts = [urlsplit(f"//{host}") for host in url.netloc.rpartition("@")[2].split(",")]
        is_sound = all(host.hostname and host.port != 0 for host in hosts)
    except ValueError:
        raise malformed from None
    if not is_sound or "@" in url.path or url.fragment:
        raise malformed
    return Address(url, _read_settings(settings_file) if settings_file else [])


def _read_settings(path: Path) -> list[tuple[str, str]]:
    settings = []
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line and not line.startswith("#"):
            name, equals, value = line.partition("=")
            if not equals:
                raise InputError(f"line {number} of {path} is not NAME=VALUE")
            settings.append((name.strip(), value.strip()))
    return settings


class Outage:
    """Says once that something is being waited for, and once that the wait is over."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.is_on = False

    def begin(self, reason: str) -> None:
        if not self.is_on:
            log.warning(f"waiting for {self._name}: {reason}")
        self.is_on = True

    def end(self) -> None:
        if self.is_on:
            log.warning(f"connected to {self._name}")
        self.is_on = False
