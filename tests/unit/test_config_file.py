"""Reading a config file, and the request that it describes."""

import re

import pytest

from crawlyard.crawling.items.rules import parse_rules
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.identity import is_same_user, site_variant
from crawlyard.frontier.stored_options import public_options
from crawlyard.reports.audit.config import read_config
from crawlyard.runtime.errors import UsageError
from crawlyard.services.crawl_requests.builder import request_from_arguments
from crawlyard.services.crawl_requests.config import read_config_file, read_uploaded_config
from crawlyard.services.crawl_requests.trust import REMOTE

# --resolve keeps these hosts from being looked up.
START = """urls = ["https://shop.test/"]
[crawl]
resolve = ["shop.test:127.0.0.1", "www.shop.test:127.0.0.1", "other.test:127.0.0.1"]
"""
EVERYTHING = f"""name = "shop"
{START}exclude = "/cart"
max-pages = "${{PAGES}}"
[hosts."api.shop.test"]
header = ["X-Key: ${{SHOP_KEY}}"]
cookie = "sid=orchid"
delay = "2s"
[items.product]
fields.price = {{ css = "b", type = "price" }}
fields.name = "h1[title='${{literal}}']"
[thresholds]
max_depth = 2
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="shop.toml"):
        (path := tmp_path / name).write_text(text)
        return str(path)

    return write


@pytest.fixture
def problems():
    return []


@pytest.fixture
def request_for(write, problems):
    def request_for(text, *urls, **flags):
        return request_from_arguments(urls, flags, config=read_config_file(write(text)), on_problem=problems.append)

    return request_for


def test_a_file_describes_a_whole_crawl(request_for, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "tulip")
    monkeypatch.setenv("PAGES", "7")
    request = request_for(EVERYTHING, exclude=["/basket"])
    options = request.options
    assert (request.name, request.typed) == ("shop", ["https://shop.test/"])
    assert (options.exclude, options.max_pages, options.audit) == (("/basket",), 7, {"thresholds": {"max_depth": 2}})
    assert [options.limits_for(f"https://{host}/") for host in ("api.shop.test", "shop.test")] == [(2, 4), (0.25, 4)]
    fields = parse_rules(options.rules)["product"].fields
    assert [(name, field.css) for name, field in fields.items()] == [("price", "b"), ("name", "h1[title='${literal}']")]
    assert options.secret_names == ["host_credentials"]
    assert not re.search("tulip|orchid", str(public_options(options)))


def test_rules_and_audit_take_only_their_own_sections_and_need_no_variables(write):
    rules = CrawlOptions(rules=write(EVERYTHING)).rules
    assert list(parse_rules(rules)) == ["product"]
    assert "orchid" not in rules
    assert read_config(write(EVERYTHING)).thresholds.max_depth == 2


def test_paths_start_at_the_folder_of_the_file(write, tmp_path, monkeypatch):
    write("/a\n/b\n", "paths.txt")
    write("[items.page]\nfields.name = 'h1'", "rules.toml")
    path = write(
        "[crawl]\nseeds = 'paths.txt'\nbase_url = 'http://127.0.0.1'\nrules = 'rules.toml'\noutput = 'out.csv'"
    )
    monkeypatch.chdir("/")
    request = request_from_arguments((), {}, config=(config := read_config_file(path)), on_problem=pytest.fail)
    assert (request.listed, list(parse_rules(request.options.rules))) == (
        ["http://127.0.0.1/a", "http://127.0.0.1/b"],
        ["page"],
    )
    assert config.command_flags == {"output": str(tmp_path / "out.csv")}
    other = request_from_arguments(["http://127.0.0.2/"], {}, config=config, on_problem=pytest.fail)
    assert (other.typed, other.listed) == (["http://127.0.0.2/"], [])


def test_a_variable_is_expanded_once_and_can_be_escaped(write, monkeypatch):
    monkeypatch.setenv("PASSWORD", 'a"${HOME}\\')
    config = read_config_file(write("[crawl]\nauth = '$${me}:${PASSWORD}'\ninclude = ['x$', '$1']"))
    assert config.options == {"auth": '${me}:a"${HOME}\\', "include": ("x$", "$1")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("delay = 1", "In {}, 'delay' is not a known key. .* belong under \\[crawl\\]"),
        ("url = 'a.test'", "Did you mean urls"),
        ("name = 7", "at name: it must be text"),
        ("name = '7'", "at name: .*mistaken for a crawl id"),
        ("urls = [1]", "at urls: it must be text"),
        ("urls = ['ftp://a.test/']", "at urls: .*cannot be crawled"),
        ("crawl = 1", "at crawl: it must be a table"),
        ("[crawl]\nurls = []", "above the first"),
        ("[crawl]\nmaxpages = 1", "at crawl: 'maxpages' is not a known key. Did you mean max_pages"),
        ("[crawl]\nfolder = '/'", "'folder' is not a known key"),
        ("[crawl]\nmax-pages = 1\nmax_pages = 2", "are the same option"),
        ("[crawl]\nmax-pages = 0", "at crawl.max-pages: it must be greater than or equal to 1"),
        ("[crawl]\ndepth = true", "at crawl.depth: .*not a switch"),
        ("[crawl]\nrender = true", "Use auto or always"),
        ("[crawl]\ndelay = [1]", "a single value"),
        ("[crawl]\ndelay = nan", "at crawl.delay"),
        ("[crawl]\nexclude = ['*.pdf']", "at crawl.exclude"),
        ("[crawl]\nheader = {X-Key = 'tulip'}", 'at crawl.header: .*a list of texts, such as ."NAME: VALUE'),
        ("[crawl]\nheader = 'X-Key: $EMPTY'", r"at crawl.header: .*write \${EMPTY}"),
        ('[crawl]\nexclude = "\\bcart"', "at crawl.exclude: .*single quotes"),
        ('[[accept]]\ncheck = "*"\nurl = "\\bold"', "at accept.url: .*single quotes"),
        ("[[hosts]]", r"such as \[hosts.\"example.com\"\], in single brackets"),
        ("[hosts.'.shop.test']", "it must be one host"),
        ("[crawl]\nheader = 'tulip'", "at crawl.header: it must have the form"),
        ("[crawl]\nauth = 'a:${UNSET}'", "at crawl.auth: the environment variable UNSET is not set"),
        ("[crawl]\nauth = 'a:${EMPTY}'", "EMPTY is not set, or is empty"),
        ("[crawl]\nauth = 'a:${X:-tulip}'", "must be written as"),
        ("[crawl]\ncookie_file = 'missing.txt'", "at crawl.cookie_file: the file cannot be read"),
        ("[crawl]\ndetach = 'yes'", "at crawl.detach: it must be true or false"),
        ("[crawl]\nworkers = 99", "from 1 to 32"),
        ("[hosts]\ndelay = 1", "its own table"),
        ("[hosts.api.shop.test]\ndelay = 1", "with its name in quotes"),
        ("[hosts.'https://shop.test/']", "with no scheme, path or"),
        ("[hosts.'*.shop.test']", "with no scheme, path or"),
        ("[hosts.'shop.test']\n[hosts.'SHOP.test']", "another table for shop.test"),
        ("[hosts.'shop.test']\nheaders = []", "Did you mean header"),
        ("[hosts.'shop.test']\ndepth = 1", "The allowed keys are header, auth, cookie, proxy, delay, connections"),
        ("[hosts.'shop.test']\nconnections = 0", 'at hosts."shop.test".connections: it must be greater'),
        ("[items.product]\nmatch = 'x'", "at items.product: the item has no fields"),
        ("[severities]\nh1_mising = 'off'", "at severities.h1_mising: .*Did you mean h1_missing"),
        ("[crawl]\ndelay = 1 s", "Cannot parse {} as TOML .*line 2"),
    ],
)
def test_a_mistake_is_reported_with_its_place_and_without_secrets(write, monkeypatch, text, message):
    monkeypatch.setenv("EMPTY", "")
    path = write(text)
    with pytest.raises(UsageError, match=message.replace("{}", re.escape(path))) as raised:
        read_config_file(path)
    assert path in str(raised.value)
    assert "tulip" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = '${HOME}'", "cannot read the variable HOME"),
        ("[hosts.'a.test']\nheader = 'X: ${HOME}'", "cannot read the variable HOME"),
        ("[hosts.'${HOME}']", "cannot read the variable HOME"),
        ("[hosts.'a.test']\nproxy = 'http://127.0.0.1:9'", "CRAWLYARD_ALLOW_PRIVATE"),
        ("[crawl]\nparser = 'os:getcwd'", "at crawl.parser: parser cannot be set over HTTP"),
        ("[crawl]\nallow_private = true", "CRAWLYARD_ALLOW_PRIVATE"),
        ('[crawl]\nca_bundle = "a\\nb"', "cannot name a file"),
        *((f"[crawl]\n{name} = 'local'", "cannot name a file") for name in ("rules", "cookie_file", "ca_bundle")),
        *(
            (f"[crawl]\n{name} = 'local'", "only to the `crawl` command")
            for name in ("seeds", "list", "output", "base_url")
        ),
    ],
)
def test_an_uploaded_file_cannot_use_the_servers_variables_files_or_network(text, message):
    with pytest.raises(UsageError, match=message):
        read_uploaded_config(text, REMOTE)


def test_the_files_credentials_do_not_follow_a_start_url_on_another_site(request_for):
    text = START + "auth = 'me:tulip'"
    assert request_for(text, "https://www.shop.test/").options.auth == "me:tulip"
    with pytest.raises(UsageError, match=r"credentials for shop\.test, and they would be sent to other\.test"):
        request_for(text, "https://other.test/")
    assert request_for(text, "https://other.test/", auth="you:rose").options.auth == "you:rose"


@pytest.mark.parametrize(
    ("start", "table", "origin", "has_key"),
    [
        ("https://shop.test/", "api.shop.test", "https://api.shop.test", True),
        ("https://shop.test/", "API.shop.test", "https://api.shop.test:8443", True),
        ("https://shop.test/", "api.shop.test", "https://shop.test", False),
        ("https://shop.test/", "api.shop.test", "https://v2.api.shop.test", False),
        ("https://shop.test/", "api.shop.test", "http://api.shop.test", False),
        ("http://shop.test/", "api.shop.test", "http://api.shop.test", True),
        ("http://shop.test/", "api.other.test", "http://api.other.test", False),
        ("https://shop.test/", "api.shop.test:80", "http://api.shop.test", True),
        ("https://shop.test/", "api.shop.test:8443", "https://api.shop.test", False),
        ("https://shop.test/", "127.0.0.7", "http://127.0.0.7:8000", True),
        ("https://shop.test/", "[::1]:8000", "http://[::1]:8000", True),
        ("https://shop.test/", "bücher.test", "https://xn--bcher-kva.test", True),
    ],
)
def test_a_hosts_credentials_reach_only_that_host_and_not_by_surprise_over_http(
    request_for, start, table, origin, has_key
):
    credentials = request_for(f"{START}[hosts.'{table}']\nheader = 'X-Key: tulip'", start).credentials()
    assert credentials.headers_for(origin) == ({"X-Key": "tulip"} if has_key else {})
    assert credentials.are_sent_to(origin + "/") is has_key
    assert credentials.exist


def test_a_hosts_headers_are_added_to_the_crawls_and_follow_a_redirect_to_www(request_for):
    text = (
        START
        + "header = ['A: crawl', 'B: crawl']\ncookie = ['a=1', 'b=1']\n[hosts.'shop.test']\nheader = 'b: host'\ncookie = 'b=2'"
    )
    credentials = request_for(text).credentials().after_redirect("https://shop.test/", "https://www.shop.test/")
    for origin in ("https://shop.test", "https://www.shop.test"):
        assert credentials.headers_for(origin) == {"A": "crawl", "B": "host", "Cookie": "a=1; b=2"}


def test_a_hosts_user_and_language_are_part_of_the_crawls_identity(request_for):
    def options(line):
        return request_for(f"{START}[hosts.'shop.test']\n{line}").options

    assert is_same_user(options("auth = 'ann:old'"), options("auth = 'ann:new'"), is_recrawl=False)
    assert not is_same_user(options("auth = 'ann:x'"), options("auth = 'bob:x'"), is_recrawl=True)
    assert not is_same_user(options("cookie = 'a=1'"), options("cookie = 'a=2'"), is_recrawl=False)
    german = options("header = 'Accept-Language: de'")
    assert site_variant(german) != site_variant(options(""))
    assert not german.secret_names


@pytest.mark.parametrize(
    "lines", ["seeds = 'urls.txt'", "list = 'urls.txt'", "base_url = 'https://shop.test/'\nlist = '-'"]
)
def test_the_credentials_of_a_file_with_a_list_do_not_reach_another_site(request_for, write, lines):
    write("https://shop.test/a", "urls.txt")
    text = START.partition("\n")[2] + f"auth = 'me:tulip'\n{lines}"
    assert request_for(text, "https://shop.test/b").options.auth == "me:tulip"
    with pytest.raises(UsageError, match=r"they would be sent to other\.test"):
        request_for(text, "https://other.test/")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("wait_for = 'h1'", "--wait-for needs a browser"),
        ("seeds = 'missing.txt'", "Cannot read"),
        ("url_column = 2", "--url-column"),
    ],
)
def test_keys_that_do_not_work_together_are_reported_with_the_file(request_for, lines, message):
    with pytest.raises(UsageError, match=rf"^In .*shop\.toml, at crawl: {message}"):
        request_for(START + lines)


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("[hosts.'shop.test']", ""),
        ("[hosts.'www.shop.test']", "does not apply to shop.test"),
        ("[hosts.'shop.test']\ndelay = 1\n[hosts.'www.shop.test']", ""),
        ("[hosts.'api.shop.test']", "outside the scope"),
        ("scope = 'domain'\n[hosts.'api.shop.test']", ""),
        ("check_assets = true\n[hosts.'cdn.test']", ""),
    ],
)
def test_a_hosts_table_that_is_probably_misnamed_gets_a_warning(request_for, problems, lines, warning):
    request_for(f"{START}{lines}\ndelay = 1")
    assert [warning in each for each in problems] == [True] * bool(warning)
