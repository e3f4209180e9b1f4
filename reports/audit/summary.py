"""What an audit stores besides its findings: what it looked at, and each check's totals."""

from msgspec import Struct

from crawlyard.runtime.wording import plural

from .check import Severity


class CheckCoverage(Struct):
    """Whether a check ran. If not, `reason` says why, or what would run it."""

    check: str
    ran: bool
    reason: str | None


class Coverage(Struct):
    """What an audit looked at, and what it did not.

    Each page is in one of `fetched`, `failed`, `blocked`, `skipped` and `queued`; `read` are the fetched HTML pages.
    `cut_by` names what ended the crawl early. `not_checked` counts the URLs that pages refer to and nobody asked for.
    """

    read: int
    fetched: int
    failed: int
    blocked: int
    skipped: int
    queued: int
    cut_by: list[str]
    not_checked: dict[str, int]
    checks: list[CheckCoverage]

    def checks_not_run(self) -> dict[str, list[str]]:
        """Lists the checks that did not run, by reason."""
        names: dict[str, list[str]] = {}
        for each in self.checks:
            if each.reason:
                names.setdefault(each.reason, []).append(each.check)
        return names

    def sentences(self) -> list[str]:
        """Says all this in words, but for `checks_not_run`."""
        others = {"failed": self.failed, "blocked": self.blocked, "skipped": self.skipped}
        counts = ", ".join(f"{count:,} {name}" for name, count in others.items())
        waiting = f", {self.queued:,} still queued" if self.queued else ""
        said = [f"{plural(self.read, 'HTML page')} read, of {plural(self.fetched, 'URL')} fetched; {counts}{waiting}."]
        if self.cut_by:
            said.append(f"The crawl did not cover the whole site: {'; '.join(self.cut_by)}.")
        if self.not_checked:
            kinds = (
                f"{plural(count, NOT_CHECKED[kind][0])} ({NOT_CHECKED[kind][1]})"
                for kind, count in self.not_checked.items()
            )
            said.append(f"Not checked: {', '.join(kinds)}.")
        return [*said, f"{sum(each.ran for each in self.checks)} of {len(self.checks)} checks ran."]


# The keys of `Coverage.not_checked`: what each counts, and what would check those.
NOT_CHECKED = {
    "external": ("outside link", "--check-external"),
    "assets": ("asset", "--check-assets"),
    "references": ("canonical, hreflang or pagination target", "--check-assets"),
    "nofollow": ("nofollow link", "--follow-nofollow"),
    "empty_shells": ("empty JavaScript shell", "--render auto"),
    "unanswered": ("other URL", "asked for, but skipped or still queued"),
}


class Cause(Struct):
    """What several findings, or many pages of one finding, have in common. `reach` counts the pages."""

    cause: str
    findings: int
    reach: int


class CheckTotals(Struct):
    """One check's numbers. `causes` are the widest of `cause_count`, and `rank` is the highest of its pages."""

    severity: Severity
    count: int = 0
    reach: int = 0
    rank: float = 0
    accepted: int = 0
    cause_count: int = 0
    causes: list[Cause] = []


class AuditSummary(Struct):
    """What `audits.summary` holds. Only checks with findings, accepted ones included, have totals."""

    coverage: Coverage
    totals: dict[str, CheckTotals]
