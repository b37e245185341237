"""Options made from the fields of a settings class."""

from dataclasses import MISSING, Field, fields
from typing import Any, Literal, get_args, get_origin, override

import click

from denscan._settings import Settings


class _NumberOrWord(click.ParamType[Any]):
    def __init__(self, number: type, word: str) -> None:
        self.number, self.word = number, word
        self.name = f"{'integer' if number is int else 'float'}|{word}"

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if value == self.word else self.number(value)
        except ValueError:
            self.fail(f"{value!r} is neither a number nor {self.word!r}", param, ctx)


def _option(setting: Field[Any]) -> click.Option:
    flag = "--" + setting.name.replace("_", "-")
    given: dict[str, Any] = {"required": True} if setting.default is MISSING else {"default": setting.default}
    if setting.type is bool:
        flags = f"{flag}/--no-{flag[2:]}" if setting.default else flag
        return click.Option([flags], is_flag=True, help=setting.doc, show_default=True, **given)
    members = [setting.type] if get_origin(setting.type) is Literal else get_args(setting.type) or [setting.type]
    words = [word for member in members if get_origin(member) is Literal for word in get_args(member)]
    plain = next((member for member in members if member in (int, float, str)), None)
    kind = click.Choice(words) if plain is None else _NumberOrWord(plain, *words) if words else plain
    return click.Option([flag], type=kind, help=setting.doc, show_default=True, **given)


def options_of(settings: type[Settings]) -> list[click.Parameter]:
    """Return an option per field, with those that every method has at the end."""
    shared = ("metric", "use_3d", "per_dataset", "remove_unclustered")
    return [_option(setting) for setting in sorted(fields(settings), key=lambda setting: setting.name in shared)]


def take[S: Settings](settings: type[S], values: dict[str, Any]) -> S:
    """Make the settings from their options' values, and remove those from `values`."""
    return settings(**{setting.name: values.pop(setting.name) for setting in fields(settings)})
