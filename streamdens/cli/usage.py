"""Mistakes in the arguments that Typer would let pass, or would quote with a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperCommand, TyperGroup

from streamdens.io.errors import without_secrets


class Command(TyperCommand):
    """Refuses an option that is repeated with another value, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single: list[Any] = [each for each in self.params if _takes_one_value(each)]
        for option in single:
            option.multiple = True
        try:
            given, _, _ = self.make_parser(ctx).parse_args(list(args))
        finally:
            for option in single:
                option.multiple = False
        for option in single:
            if isinstance(values := given.get(option.name), list) and len(set(values)) > 1:
                ctx.fail(f"{option.opts[0]} takes one value, but was given {len(values)}")
        has_start = isinstance(given.get("source"), str) or given.keys() & {"listen", "help"}
        if not has_start and any(each.name == "source" for each in self.params):
            ctx.fail("Missing argument 'SOURCE'. To take events over HTTP, pass --listen PORT")
        return super().parse_args(ctx, args)


class Program(TyperGroup):
    """Hides the passwords in any argument that a usage error quotes."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _hiding_secrets():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _hiding_secrets():
            return super().invoke(ctx)


def _takes_one_value(parameter: Any) -> bool:
    is_option = parameter.param_type_name == "option"
    return is_option and not (parameter.multiple or parameter.is_flag)


@contextmanager
def _hiding_secrets() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Typer's versions take their errors' class from different packages
        if isinstance(message := getattr(error, "message", None), str):
            vars(error)["message"] = without_secrets(message)
        raise
