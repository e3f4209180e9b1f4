"""The configurable limits of the audit's checks."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=10**9)]


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[thresholds]` of an audit's configuration."""

    title_min_characters: Count = 10
    title_max_characters: Count = 70
    description_min_characters: Count = 50
    description_max_characters: Count = 200
    content_min_characters: Count = 200
    url_max_characters: Count = 150
    url_max_parameters: Count = 3
    max_depth: Annotated[int, Meta(ge=0, le=100)] = 5
    max_seconds: Annotated[float, Meta(gt=0, le=3600)] = 2
    html_max_kilobytes: Count = 1000
    image_max_kilobytes: Count = 500
    certificate_min_days: Annotated[int, Meta(ge=0, le=10_000)] = 14
