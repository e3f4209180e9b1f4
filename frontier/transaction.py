"""A crawl opened for change: its ledger, the rules of admission, and what happens when nothing is left."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlyard.crawling.policy.traps import allowance
from crawlyard.models.config import CrawlConfig
from crawlyard.models.crawls import RUN_SECONDS
from crawlyard.models.database import Connection, as_array, values
from crawlyard.models.urls import LinkType

from .admission import Admission
from .discovery import CHUNK, Discovery
from .state.counters import AT_ONCE, Ledger
from .state.known_urls import Known
from .state.url_cache import UrlRow

CAPS = ("max_time", "max_pages", "max_pages_per_domain")


class Work:
    def __init__(self, ledger: Ledger, known: Known | None = None) -> None:
        self.ledger, self.db = ledger, ledger.db
        self.admission = Admission(ledger)
        self.discovery = Discovery(ledger, self.admission, known)

    def rows_where(self, condition: str, *parameters: object) -> Iterator[UrlRow]:
        """The crawl's rows that meet the condition now, a chunk in memory at a time."""
        self.ledger.flush()
        query = f"SELECT id FROM urls u WHERE crawl_id = %s AND {condition} ORDER BY depth, id"
        ids = values(self.db, query, [self.ledger.crawl_id, *parameters])
        for start in range(0, len(ids), CHUNK):
            yield from self.ledger.rows.with_ids(ids[start : start + CHUNK]).values()
            self.ledger.flush()

    def judge_skipped_again(self, condition: str = "true", *parameters: object) -> None:
        for row in self.rows_where(f"state = 'skipped' AND {condition}", *parameters):
            self.admission.judge(row)

    def judge_frontier_again(self, site_id: int | None = None, prefix: str = "") -> None:
        """Deepest first, so that a lowered cap drops what is furthest from the seeds."""
        ledger = self.ledger
        ledger.flush()
        sites = [site_id] if site_id else values(self.db, "SELECT id FROM sites WHERE crawl_id = %s", [ledger.crawl_id])
        taken = self.db.execute(
            """WITH taken AS (
                   DELETE FROM frontier f WHERE site_id = ANY(%s::int8[]) AND depth >= 0
                   AND starts_with((SELECT url FROM urls WHERE id = f.url_id), %s) RETURNING *)
               SELECT url_id, CASE WHEN isfinite(due_at) THEN extract(epoch FROM due_at - now())::float8 END
               FROM taken ORDER BY depth DESC, url_id DESC""",
            [as_array(sites), prefix],
        ).fetchall()
        for start in range(0, len(taken), CHUNK):
            waits: dict[int, float] = dict(taken[start : start + CHUNK])
            for row in ledger.rows.with_ids(waits).values():
                self.admission.judge(row, waits[row.id] or AT_ONCE)
            ledger.flush()

    @property
    def stop_reason(self) -> str | None:
        return next((cap for cap in CAPS if self.ledger.tallies[f"skipped:{cap}"]), None)

    def set_state(self, state: str, stop_reason: str | None = None) -> None:
        self.ledger.state = state
        self.db.execute(
            f"""UPDATE crawls SET state = %(state)s, stop_reason = %(reason)s, run_seconds = {RUN_SECONDS},
                       running_since = CASE WHEN %(state)s = 'running' THEN clock_timestamp() END,
                       finished_at = CASE WHEN %(state)s IN ('finished', 'cancelled') THEN clock_timestamp() END
                WHERE id = %(id)s""",
            {"state": state, "reason": stop_reason, "id": self.ledger.crawl_id},
        )
        if state in ("finished", "cancelled"):
            self.ledger.add_chore("wrap_up")
            if self.ledger.config.options.webhook:
                self.ledger.add_chore("webhook")

    def close(self) -> None:
        ledger = self.ledger
        self.discovery.settle_depths()
        if ledger.state == "running" and not ledger.counts["pending"]:
            self._use_the_room_left()
        if ledger.state == "running" and not ledger.counts["pending"]:
            self._queue_checks()
        if ledger.state == "running" and not ledger.counts["pending"]:
            self.set_state("finished", self.stop_reason)
        elif ledger.state == "finished" and ledger.counts["pending"]:
            self.set_state("running")
        self.discovery.repeats.save()
        self.admission.save()
        ledger.close()

    def _queue_checks(self) -> None:
        """Last, when it is known which URLs are not pages. A check's redirect is checked in the next round."""
        options = self.ledger.config.options
        vias = [LinkType.FOLLOW, LinkType.NOFOLLOW] * options.check_external + [
            LinkType.ASSET,
            LinkType.REFERENCE,
        ] * options.check_assets
        if vias:
            for row in self.rows_where("state IS NULL AND link_type = ANY(%s::int2[])", as_array(map(int, vias))):
                row.is_link_check = True
                self.admission.judge(row)

    def _use_the_room_left(self) -> None:
        """A URL that was admitted and then never requested, or that proved a suspect pattern honest, leaves room."""
        ledger = self.ledger
        options, tallies = ledger.config.options, ledger.tallies
        if tallies["skipped:max_pages"] and options.max_pages and ledger.admitted < options.max_pages:
            for row in self.rows_where("state = 'skipped' AND reason = 'max_pages'"):
                self.admission.judge(row)
                if ledger.admitted >= options.max_pages:
                    break
        if tallies["skipped:max_pages_per_domain"] and (cap := options.max_pages_per_domain):
            sites = self.db.execute("SELECT id, admitted FROM sites WHERE crawl_id = %s", [ledger.crawl_id])
            if roomy := [site for site, admitted in sites.fetchall() if admitted + ledger.site(site).admitted < cap]:
                self.judge_skipped_again("reason = 'max_pages_per_domain' AND site_id = ANY(%s)", roomy)
        if tallies["skipped:trap"]:
            self.admission.save()
            traps = self.db.execute("SELECT suspicion, used FROM traps WHERE crawl_id = %s", [ledger.crawl_id])
            if cleared := [suspicion for suspicion, used in traps.fetchall() if used < allowance(suspicion)]:
                self.judge_skipped_again("reason = 'trap' AND suspicion = ANY(%s)", cleared)


@contextmanager
def working_on(db: Connection, crawl_id: int, config: CrawlConfig | None = None) -> Iterator[Work | None]:
    """None if the crawl has been deleted."""
    ledger = Ledger.open(db, crawl_id, config)
    work = Work(ledger) if ledger else None
    yield work
    if work:
        work.close()
