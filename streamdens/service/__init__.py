"""A running job over HTTP. It needs the `serve` extra."""

from streamdens.io.errors import import_extra

for _module in "starlette", "uvicorn", "prometheus_client":
    import_extra(_module, "'streamdens[serve]'")

from streamdens.service.routes import app  # noqa: E402

__all__ = ["app"]
