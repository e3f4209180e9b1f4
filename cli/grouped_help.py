"""Groups the flags in a command's help by topic."""

import click

from crawlyard.crawling.options.fields import OPTIONS

_COMMON = "Common options"
# The flags of these sections, in order. Every other option of a crawl appears under the group that it declares.
_SECTIONS = {
    _COMMON: ("config", "name", "max_pages", "depth", "include", "exclude", "delay", "render", "output"),
    "Start URLs": ("more_urls", "seeds", "list_file", "url_column", "target_column", "base_url"),
    "Running and output": ("detach", "workers", "as_json", "content_format", "stream", "output_dir"),
}


def flags_by_topic(command: click.Command) -> dict[str, list[click.Option]]:
    """Groups a command's flags. Those that belong to no topic are the command's own, so they come first."""
    flags = {each.name: each for each in command.params if isinstance(each, click.Option)}
    groups = {title: [flags.pop(name) for name in names if name in flags] for title, names in _SECTIONS.items()}
    groups[_COMMON][:0] = [flags.pop(name) for name in list(flags) if name not in OPTIONS]
    for name, flag in flags.items():
        groups.setdefault(OPTIONS[name or ""].group, []).append(flag)
    return {title: members for title, members in groups.items() if members}


class GroupedCommand(click.Command):
    """A command whose help lists its flags by topic."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = flags_by_topic(self)
        groups.setdefault(_COMMON, []).extend(filter(None, [self.get_help_option(ctx)]))
        for title, flags in groups.items():
            with formatter.section(title):
                formatter.write_dl([record for flag in flags if (record := flag.get_help_record(ctx))])
