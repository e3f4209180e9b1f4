"""A first crawl that needs neither a network nor a site of one's own."""

import click

from ..models import control
from ..models.recipes import Recipe
from ..web.options import CrawlOptions
from . import flags
from .crawl import require_queues, see_through
from .sample_site import serving
from .stack import opened
from .terminal import say


@click.command()
@flags.json_flag
def demo(as_json: bool) -> None:
    """It goes through the same pipeline as any other, and is stored under the name demo."""
    with serving() as address, opened(workers=True, creates_tables=True) as stack:
        require_queues()
        say(f"Serving a sample site at {address}")
        options = CrawlOptions(delay=0.1, backoff=1, allow_private=True)
        see_through(stack, control.start_crawl(Recipe(options, [address], name="demo")), detach=False, as_json=as_json)
