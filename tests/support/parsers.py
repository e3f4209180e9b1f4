"""Writes a user's parser to a file, and builds the responses that it reads."""

import json
import textwrap

from tests.support.site import Reply


def write_parser(folder, source, name="shop.py", function="product"):
    """Writes a module, and returns the value of --parser for its function."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"))
    return f"{path}:{function}"


def as_json(content, **options):
    return Reply(json.dumps(content), content_type="application/json", **options)
