"""REST routes that start, control, schedule and delete crawls."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Body, Path, Response
from fastapi.responses import PlainTextResponse
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from crawlyard.crawling.options.fields import FLAGS, OPTIONS, SETTABLE
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.dashboard.routes.parameters import (
    ACTIONS,
    EXAMPLE_NAME,
    EXAMPLE_SITE,
    Action,
    Caller,
    CrawlId,
    Limit,
    Paged,
    example,
)
from crawlyard.reports.crawls import list_crawls
from crawlyard.reports.paging import ResultPage
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.reports.status import Period, Status, current_status, stats_over_time
from crawlyard.runtime.errors import UsageError
from crawlyard.services import control, schedules
from crawlyard.services.crawl_requests.builder import build_request, repeat_request
from crawlyard.services.crawl_requests.config import read_uploaded_config
from crawlyard.services.crawl_requests.printed_config import printed_config
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.crawl_requests.trust import REMOTE, Trust
from crawlyard.services.lists.options import AUTOMATIC, ListOptions
from crawlyard.services.lists.reader import read_seed_list
from crawlyard.services.lists.seed_list import SeedList, Seeds, typed_seeds
from crawlyard.services.pruning.crawls import CrawlRunningError, delete_by_request
from crawlyard.services.start import start_crawl

from .responses import api_router, reply, typed

router = api_router("Crawls")
_OPTION_SCHEMAS = CrawlOptions.model_json_schema()["properties"]
ScheduleName = Annotated[str, Path(description="The schedule's id or name.", openapi_examples=example(EXAMPLE_NAME))]


def _options(names: tuple[str, ...]) -> WithJsonSchema:
    """Describes these options in the OpenAPI document.

    The routes accept a plain object, because options must be checked against `Trust` before a validator reads a file.
    """
    properties = {name: _OPTION_SCHEMAS[name] for name in names if not OPTIONS[name].is_local_only}
    return WithJsonSchema({"type": "object", "properties": properties, "examples": [{"max_pages": 100}]})


def _with_example(**body: Any) -> ConfigDict:
    """Gives a request body an example. Without one, the viewer would fill in every field, even those that conflict."""
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [body]})


class OptionsAndConfig(BaseModel):
    options: Annotated[dict[str, Any], _options(FLAGS)] = {}
    config: str | None = Field(default=None, description="The text of a config file. The other fields override it.")


class NameAndOptions(OptionsAndConfig):
    model_config = _with_example(options={"max_pages": 100})

    name: str | None = None


class NewCrawl(NameAndOptions):
    model_config = _with_example(urls=[EXAMPLE_SITE], name=EXAMPLE_NAME, options={"max_pages": 100})

    urls: list[str] = []
    check_list: str | None = Field(None, description="The text of a URL list, as for `crawl --list`. Replaces `urls`.")
    url_column: str | int | None = Field(None, description="The heading or number of the URL column in `check_list`.")
    target_column: str | int | None = Field(None, description='The column of expected redirect targets, or "none".')
    base_url: str | None = Field(None, description="The site that paths in `check_list` belong to.")

    def request(self, trust: Trust) -> CrawlRequest:
        config = read_uploaded_config(self.config, trust)
        urls = config.urls if config and not (self.urls or self.check_list) else self.urls
        if bool(urls) == bool(self.check_list):
            raise UsageError("Give exactly one of urls and check_list, or a config that has urls.", "urls")
        list_options, listed = ListOptions(self.url_column, self.target_column, self.base_url), SeedList()
        if self.check_list:
            listed = read_seed_list(self.check_list.encode(), "check_list", list_options, with_columns=True)
        elif list_options != AUTOMATIC:
            raise UsageError("url_column, target_column and base_url apply only to check_list.", "check_list")
        return build_request(Seeds(typed_seeds(urls), listed), self.options, self.name, trust, config)


class NewSchedule(NewCrawl):
    model_config = _with_example(urls=[EXAMPLE_SITE], name=EXAMPLE_NAME, cron="0 3 * * 1", timezone="UTC", keep=4)

    cron: str
    timezone: str = "UTC"
    keep: int | None = Field(None, description="The number of recent runs to keep. Older runs are deleted.")


class ScheduleChanges(OptionsAndConfig):
    model_config = _with_example(cron="0 4 * * 1", options={"max_pages": 100})

    cron: str = ""
    timezone: str = ""
    keep: int | None = Field(None, description="The number of recent runs to keep. null keeps them all.")


class NewUrls(BaseModel):
    model_config = _with_example(urls=[f"{EXAMPLE_SITE}about"])

    urls: list[str]


class Queued(Struct):
    """The number of URLs that were added to the queue."""

    queued: int


@router.post("/crawls", status_code=201, responses=typed(Status, 201))
def create_crawl(new: NewCrawl, trust: Caller) -> Response:
    """Starts a crawl, and returns its status. The options match the flags of `crawlyard crawl`."""
    return reply(current_status(start_crawl(new.request(trust))), 201)


@router.get("/crawls", responses=typed(ResultPage[Status]))
def get_crawls(paging: Paged, name: str | None = None) -> Response:
    """Lists the crawls, newest first, optionally only those with this name."""
    return reply(list_crawls(paging, name))


@router.get("/crawls/{crawl}", responses=typed(Status))
def get_crawl(crawl_id: CrawlId) -> Response:
    """Returns the crawl's status, in the same form as `crawlyard status --json`."""
    return reply(current_status(crawl_id))


@router.get("/crawls/{crawl}/stats", responses=typed(list[Period]))
def get_stats(crawl_id: CrawlId, points: Limit = 100) -> Response:
    """Returns the crawl's statistics over time, divided into at most `points` periods."""
    return reply(stats_over_time(crawl_id, points))


@router.get("/crawls/{crawl}/config", response_class=PlainTextResponse)
def get_config(crawl_id: CrawlId) -> str:
    """Returns a config file that starts the same crawl. Each secret is replaced by a variable."""
    return printed_config(crawl_id, REMOTE)


@router.patch("/crawls/{crawl}", responses=typed(Status))
def change_crawl(crawl_id: CrawlId, options: Annotated[dict[str, Any], _options(SETTABLE), Body()]) -> Response:
    """Changes the crawl's options, as `crawlyard set` does. The value null removes a limit."""
    control.change_options(crawl_id, options, REMOTE)
    return reply(current_status(crawl_id))


@router.delete("/crawls/{crawl}", status_code=204)
def delete_crawl(crawl_id: CrawlId, force: bool = False) -> None:
    """Deletes the crawl and all its pages. Returns 409 if the crawl is running, unless force=true."""
    try:
        delete_by_request(crawl_id, force=force)
    except CrawlRunningError:
        raise CrawlRunningError(f"Crawl {crawl_id} is running. Cancel it first, or add ?force=true.") from None


@router.post("/crawls/{crawl}/urls", responses=typed(Queued))
def add_urls(crawl_id: CrawlId, new: NewUrls) -> Response:
    """Adds start URLs to the crawl, as `crawlyard add` does."""
    return reply(Queued(control.add_urls(crawl_id, Seeds(typed_seeds(new.urls)), REMOTE)))


@router.post("/crawls/{crawl}/recrawl", status_code=201, responses=typed(Status, 201))
def recrawl(crawl_id: CrawlId, changes: NameAndOptions | None = None) -> Response:
    """Repeats the crawl, and returns the new one's status. `config` replaces its options, and `options` changes some."""
    changes = changes or NameAndOptions()
    repeat = repeat_request(
        crawl_id, changes.options, changes.name, REMOTE, read_uploaded_config(changes.config, REMOTE)
    )
    return reply(current_status(start_crawl(repeat)), 201)


@router.post("/crawls/{crawl}/{action}", responses=typed(Status))
def control_crawl(crawl_id: CrawlId, action: Annotated[Action, Path(openapi_examples=example("pause"))]) -> Response:
    """Pauses, resumes, cancels, retries or accepts the crawl, and returns its status."""
    ACTIONS[action](crawl_id)
    return reply(current_status(crawl_id))


@router.get("/schedules", responses=typed(ResultPage[Schedule]))
def get_schedules() -> Response:
    """Lists all schedules, oldest first."""
    return reply(ResultPage(list_schedules(), None))


@router.post("/schedules", status_code=201, responses=typed(Schedule, 201))
def create_schedule(new: NewSchedule, trust: Caller) -> Response:
    """Repeats a crawl on a cron schedule."""
    crawl = new.request(trust)
    return reply(schedules.add_schedule(crawl, new.cron, new.timezone, new.keep), 201)


@router.patch("/schedules/{schedule}", responses=typed(Schedule))
def change_schedule(schedule: ScheduleName, changes: ScheduleChanges) -> Response:
    """Changes a schedule from its next run on. The fields that are left out keep their values."""
    timing = changes.model_dump(include={*schedules.TIMING}, exclude_unset=True)
    config = read_uploaded_config(changes.config, REMOTE)
    return reply(schedules.change_schedule(unquote(schedule), timing, changes.options, REMOTE, config))


@router.delete("/schedules/{schedule}", status_code=204)
def delete_schedule(schedule: ScheduleName) -> None:
    """Removes a schedule. Its crawls are kept."""
    schedules.remove_schedule(unquote(schedule))
