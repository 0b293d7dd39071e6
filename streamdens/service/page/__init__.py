"""The page: one document, which may run only its own script and talk only to its own service."""

import base64
import functools
import hashlib
from importlib import resources

from starlette.responses import HTMLResponse


def page(status: int = 200, headers: dict[str, str] | None = None) -> HTMLResponse:
    html, policy = _assembled()
    return HTMLResponse(html, status, {"Content-Security-Policy": policy, **(headers or {})})


@functools.cache
def _assembled() -> tuple[str, str]:
    style, script = _read("page.css"), _read("chart.js") + _read("page.js")
    html = _read("page.html").replace("/* style */", style).replace("/* script */", script)
    return html, (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


def _read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
