"""Chooses the settings that a stored crawl is audited with."""

from msgspec.structs import replace

from crawlyard.reports.queries import read_value

from .config import AuditConfig

_OPTIONS_OF_PROFILE = "SELECT options FROM crawls WHERE audit_profile(%s, id) = %s LIMIT 1"


def config_of(crawl_id: int, given: AuditConfig | None = None) -> AuditConfig:
    """Returns the settings for a crawl's audit: the given ones, or else those of the crawl's own config."""
    own = AuditConfig.of_options(read_value("SELECT options FROM crawls WHERE id = %s", [crawl_id]) or {})
    return given.in_place_of(own) if given else own


def kind_of(profile: str) -> str:
    """Returns the kind under which `analyses` lists the audit with this profile."""
    return f"audit:{profile}".removesuffix(":")


def audits_to_compare(old_id: int, new_id: int) -> list[tuple[int, str]]:
    """Lists the crawl id and kind of each audit that a diff needs.

    The old crawl is also audited with the new one's settings. Otherwise, accepting a finding would count as fixing it.
    """
    profile = read_value("SELECT audit_profile(%s, %s)", [old_id, new_id]) or ""
    return list(dict.fromkeys([(old_id, "audit"), (old_id, kind_of(profile)), (new_id, "audit")]))


def config_for_kind(crawl_id: int, kind: str) -> AuditConfig | None:
    """Returns the settings for a kind from `audits_to_compare`, or None if no crawl has them any more."""
    if not (profile := kind.partition(":")[2]):
        return config_of(crawl_id)
    options = read_value(_OPTIONS_OF_PROFILE, [crawl_id, profile])
    return replace(AuditConfig.of_options(options), profile=profile) if options else None
