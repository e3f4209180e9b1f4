"""The flags of a crawl, made from the fields of its options."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from crawlyard.crawling.options.fields import FLAGS, OPTIONS

from .flags import F


def option_flags(names: Iterable[str] = FLAGS, *, shows_defaults: bool = True) -> Callable[[F], F]:
    """Adds a flag for each of these options.

    A flag that is not given arrives as None or an empty tuple; `given_options` drops those.
    """

    def decorate(command: F) -> F:
        for name in reversed(list(names)):
            field = OPTIONS[name]
            flag, text, metavar = "--" + name.replace("_", "-"), field.help, field.metavar or "|".join(field.choices)
            if isinstance(field.default, bool):
                option = click.option(flag, name, is_flag=True, default=None, help=text)
            elif field.default == ():
                option = click.option(flag, name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")
            else:
                default = f" [{field.default}]" if shows_defaults and field.default is not None else ""
                option = click.option(flag, name, metavar=metavar, help=text + default)
            command = option(command)
        return command

    return decorate


def given_options(flags: dict[str, Any]) -> dict[str, Any]:
    """Keeps the flags that were given. `none` lifts a limit or empties a list."""
    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    for name, value in given.items():
        default = OPTIONS[name].default
        if (value == "none" and default is None) or value == ("none",):
            given[name] = default
    return given


def take_defaults_from_environment(command: click.Command) -> None:
    """Gives each flag a CRAWLYARD_CRAWL_ variable.

    A repeatable flag takes one value from each line of its variable, since values may hold spaces and commas.
    """
    for option in command.params:
        if isinstance(option, click.Option):
            name = "CRAWLYARD_CRAWL_" + option.opts[0][2:].replace("-", "_").upper()
            option.envvar = [name, "CRAWLER_OUTPUT_DIRECTORY"] if option.name == "output_dir" else name
            if option.multiple:
                option.type = click.types.StringParamType()
                option.type.envvar_list_splitter = "\n"  # type: ignore[misc]
