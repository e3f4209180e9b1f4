"""Commands that give a Postgres role read-only access, and remove it."""

import click

from crawlyard.api.startup import opened
from crawlyard.cli.output.terminal import say
from crawlyard.services import readers


@click.command("grant-read")
@click.argument("role")
@click.option("--force", is_flag=True, help="Grant access even if a stored start URL may be a sign-in link.")
def grant_read(role: str, force: bool) -> None:
    """ROLE must already exist. It can query the documented views and run the commands that only read, but it cannot
    read credentials, cookies or schedules. It keeps its access after migrations.
    """
    with opened():
        readers.grant_read(role, force=force)
    say(f"The role {role!r} can now read all crawls. To undo this, use `crawlyard revoke-read`.")


@click.command("revoke-read")
@click.argument("role")
def revoke_read(role: str) -> None:
    """The role itself is not dropped."""
    with opened():
        was_reader = readers.revoke_read(role)
    if was_reader:
        say(f"Removed the read access of the role {role!r}.")
    else:
        say(f"The role {role!r} has no access from `crawlyard grant-read`, so nothing was changed.")
