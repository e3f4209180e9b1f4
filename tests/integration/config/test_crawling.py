"""Starting, repeating and changing crawls with a config file."""

import json
import tomllib
from pathlib import Path

import pytest

from crawlyard.api import CrawlOptions, fetch
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.storage import request_of
from tests.support.crawls import Crawl, execute, sql
from tests.support.processes import wait_until
from tests.support.site import Reply, basic_login, fan, page


def write(text, name="shop.toml"):
    Path(name).write_text(text)
    return name


def run(cli, *arguments, **more):
    return Crawl(json.loads(cli(*arguments, "--json", **more).stdout)["id"])


def test_flags_override_the_file_which_overrides_the_environment(cli, serve):
    site = serve(fan(3))
    text = f"""name = 'from-file'
        urls = '{site.url}'
        [crawl]
        delay = 0
        sitemaps = true
        timeout = 11
        max_retries = 1
        exclude = ['/1$']
        output = 'file.csv'"""
    defaults = {
        "TIMEOUT": "22",
        "MAX_RETRIES": "2",
        "BACKOFF": "3",
        "NAME": "from-env",
        "OUTPUT": "env.csv",
        "URL": "http://127.0.0.1:9/",
    }
    env = {f"CRAWLYARD_CRAWL_{name}": value for name, value in (defaults | {"CONFIG": write(text)}).items()}
    status = run(cli, "crawl", "--max-retries", 0, "--no-sitemaps", env=env).status
    assert [status.options[name] for name in ("max_retries", "sitemaps", "timeout", "backoff")] == [0, False, 11, 3]
    assert (status.name, sorted(site.paths)) == ("from-file", ["/", "/0", "/2", "/robots.txt"])
    assert [path.name for path in Path().glob("*.csv")] == ["file.csv"]


def test_a_mistake_stops_the_command_before_any_request(cli, serve):
    site = serve(fan(1))
    write(f"urls = ['{site.url}']\n[hosts.'{site.host}']\nheader = 'X-Key: ${{SHOP_KEY}}'")
    assert (
        f'at hosts."{site.host}".header: the environment variable SHOP_KEY'
        in cli("crawl", "--config", "shop.toml", status=2).stderr
    )
    write(site.url, "urls.csv")
    write("[crawl]\nseeds = 'urls.csv'\noutput = 'urls.csv'")
    assert "would overwrite the input of crawl.seeds" in cli("crawl", "--config", "shop.toml", status=2).stderr
    assert not site.requests


def test_each_host_has_its_own_credentials_proxy_and_speed(cli, serve):
    www, proxy = serve({}), serve({"*": page(title="By proxy")})
    api, origin = serve({}, host=www.host), "http://{}.shop.test:{}"
    www_url, api_url = (
        origin.format(name, site.origin.rpartition(":")[2]) for name, site in (("www", www), ("api", api))
    )
    www.routes |= {
        "/": page(*(f"{api_url}/{number}" for number in range(4)), "/a", "http://old.shop.test/"),
        "/a": page(),
    }
    api.routes["*"] = page("/logout")
    write(f"""urls = ['{www_url}/']
        [crawl]
        scope = 'domain'
        delay = 0
        resolve = ['www.shop.test:{www.host}', 'api.shop.test:{www.host}']
        [hosts.'api.shop.test']
        auth = 'me:${{PASSWORD}}'
        delay = 0.3
        [hosts.'old.shop.test']
        proxy = '{proxy.origin}'""")
    crawl = run(cli, "crawl", "--config", "shop.toml", env={"PASSWORD": "tulip"})
    assert [set(map(basic_login, site.requests)) for site in (api, www, proxy)] == [{"me:tulip"}, {None}, {None}]
    assert sorted(api.paths) == ["/0", "/1", "/2", "/3", "/robots.txt"]  # With credentials, /logout is an action.
    assert min(api.gaps()) >= 0.24  # The site's thread may log one request late.
    assert proxy.paths == ["http://old.shop.test/robots.txt", "http://old.shop.test/"]
    stored = sql(
        "SELECT c.options, s.options AS secrets FROM crawls c JOIN credentials s ON crawl_id = id WHERE id = %s",
        crawl.id,
    )
    assert "tulip" not in str(stored)


def test_a_hosts_expired_key_pauses_the_crawl_until_set_gives_a_new_one(cli, serve):
    site = serve({})
    site.routes["*"] = lambda request: page("/a") if request.headers["X-Key"] == "new" else Reply(status=401)
    write(f"urls = '{site.url}'\n[crawl]\ndelay = 0\n[hosts.'{site.host}']\nheader = 'X-Key: ${{KEY}}'")
    assert "crawlyard set --config" in cli("crawl", "--config", "shop.toml", env={"KEY": "old"}, status=1).stderr
    cli("set", site.host, "--config", "shop.toml", env={"KEY": "new"})
    assert run(cli, "resume", site.host).status.statuses == {"200": 2}
    write("[crawl]\nscope = 'any'")
    assert "at crawl.scope: this cannot be changed" in cli("set", site.host, "--config", "shop.toml", status=2).stderr


def test_set_keeps_what_the_file_leaves_out(cli, serve):
    site = serve(fan(1))
    start = f"urls = '{site.url}'\n[crawl]\ndelay = 0\n[hosts.'{site.host}']\n"
    more = "proxy = 'none'\nconnections = 1\n[hosts.'a.test']\nauth = 'a:b'\n[thresholds]\nmax_depth = 2\n"
    crawl = run(cli, "crawl", "--config", write(f"{start}header = 'X-Key: old'\n{more}"))
    cli("schedule", "add", crawl.id, "--cron", "@yearly")
    notes = cli("set", crawl.id, "--config", write(f"{start}header = 'X-Key: new'\n[[accept]]\ncheck = '*'")).stderr
    cli("schedule", "remove", site.host)
    assert "keeps its `thresholds` settings" in notes
    assert f"The schedule {site.host} keeps its own options" in notes
    options = request_of(crawl.id).options
    assert options.host_credentials == {site.host: {"header": ["X-Key: new"], "proxy": None}, "a.test": {"auth": "a:b"}}
    assert options.host_limits == {site.host: {"connections": 1}}
    assert options.audit == {"thresholds": {"max_depth": 2}, "accept": [{"check": "*"}]}
    cli("set", crawl.id, "--config", write("accept = []"))
    assert request_of(crawl.id).options.audit == {"thresholds": {"max_depth": 2}}
    notes = cli("set", crawl.id, "--config", write(f"{start}header = 'X-Other: 1'\n[hosts.'b.test']\ndelay = 1")).stderr
    assert f"no longer sends X-Key to {site.host}" in notes
    assert '[hosts."b.test"] will not be used' in notes


def test_set_does_not_give_a_crawl_the_credentials_of_another_sites_file(cli, serve):
    site, other = serve(fan(1)), serve({})
    crawl = run(cli, "crawl", site.url, "--delay", 0, "--auth", "me:tulip")
    write(f"name = 'other'\nurls = '{other.url}'\n[crawl]\nauth = 'you:rose'")
    assert f"would be sent to {site.host}" in cli("set", crawl.id, "--config", "shop.toml", status=2).stderr
    assert request_of(crawl.id).options.auth == "me:tulip"
    notes = cli("set", crawl.id, "--config", write(f"name = 'other'\nurls = '{other.url}'")).stderr
    assert ("keeps its name" in notes, "were not added" in notes) == (True, True)


def test_a_recrawl_keeps_the_config_unless_it_is_given_another(cli, serve):
    site = serve(fan(2))
    write(
        f"""urls = '{site.url}'
        [crawl]
        delay = 0
        exclude = '/1$'
        [hosts.'{site.host}']
        header = 'X-Key: tulip'
        [thresholds]
        max_depth = 2"""
    )
    first = run(cli, "crawl", "--config", "shop.toml")
    assert request_of(run(cli, "recrawl", first.id).id).options == request_of(first.id).options
    site.requests.clear()
    done = cli("recrawl", first.id, "--config", write("[crawl]\ndelay = 0\ndepth = 3"), "--depth", 1, "--json")
    assert "no longer apply: --exclude, [hosts], the audit settings." in done.stderr
    status = Crawl(json.loads(done.stdout)["id"]).status
    assert (status.name, status.options["depth"], status.options["audit"]) == (first.status.name, 1, {})
    assert {(request.path, request.headers["X-Key"]) for request in site.requests} == {
        (path, None) for path in ("/", "/0", "/1", "/robots.txt")
    }


def test_a_list_stays_a_list_under_a_new_config(cli, serve):
    site = serve(fan(2))
    write(f"[crawl]\ndelay = 0\nlist = '{write(site.url, 'urls.txt')}'")
    first = run(cli, "crawl", "--config", "shop.toml")
    assert '"${CRAWL_LIST}"' in cli("config", first.id).stdout
    assert list(run(cli, "recrawl", first.id, "--config", write("[crawl]\ndelay = 0\nscope = 'host'")).outcomes) == [
        site.url
    ]


def test_a_printed_config_has_no_secrets_and_starts_the_same_crawl(cli, serve):
    site, added, hook = serve(fan(1)), serve(fan(1)), serve({"*": "ok"})
    text = f"""name = 'a "$${{shop}}"'
        urls = ['{site.url}', '{site.url}?token=rose']
        [crawl]
        delay = 0
        exclude = ['\\.pdf$']
        header = ['Accept-Language: de', 'Authorization: Bearer ${{MY_TOKEN}}']
        webhook = '{hook.url}lily'
        [hosts.'{site.host}']
        cookie = 'sid=orchid'
        proxy = 'none'
        connections = 2
        [items.product]
        fields.price = {{ regex = '(\\d+) €', type = 'price' }}
        fields.name = 'h1'
        [severities]
        h1_missing = 'off'
        [[accept]]
        check = '*'
        url = '/legacy/'"""
    first = run(cli, "crawl", "--config", write(text), env={"MY_TOKEN": "tulip"})
    original = request_of(first.id)
    cli("add", first.id, added.url)
    printed = cli("config", first.id).stdout
    assert not [word for word in ("rose", "tulip", "lily", "orchid") if word in printed]
    assert tomllib.loads(printed)["crawl"]["header"] == ["Accept-Language: de", "Authorization: Bearer ${MY_TOKEN}"]
    assert f"must not receive the credentials: {added.url}" in printed
    assert "is not set" in cli("crawl", "--config", write(printed), status=2).stderr
    cookie = f"CRAWL_{site.host.replace('.', '_')}_COOKIE_SID"
    env = {
        "MY_TOKEN": "tulip",
        cookie: "orchid",
        "CRAWL_WEBHOOK": f"{hook.url}lily",
        "CRAWL_URL_2": f"{site.url}?token=rose",
    }
    again = request_of(run(cli, "crawl", "--config", "shop.toml", env=env).id)
    assert (again.name, again.typed) == ('a "${shop}"', original.typed)
    assert again.options.model_dump(exclude={"variable_names"}) == original.options.model_dump(
        exclude={"variable_names"}
    )


def test_a_printed_config_hides_variables_in_urls_and_gives_each_secret_its_own(cli, serve):
    site = serve({"*": page()})
    write(f"urls = ['{site.url}?appid=${{KEY}}', '${{NEXT}}']\n[crawl]\ndelay = 0\nheader = ['X-A: 1', 'X_A: 2']")
    crawl = run(cli, "crawl", "--config", "shop.toml", env={"KEY": "tulip", "NEXT": site.url + "rose"})
    printed = cli("config", crawl.id).stdout
    assert "tulip" not in printed + str(crawl.status.options)
    content = tomllib.loads(printed)
    assert content["urls"] == ["${CRAWL_URL_1}", "${NEXT}"]
    assert content["crawl"]["header"] == ["X-A: ${CRAWL_HEADER_X_A}", "X_A: ${CRAWL_HEADER_X_A_2}"]


def test_a_schedule_keeps_the_config(cli, serve):
    site = serve(fan(1))
    write(
        f"""urls = '{site.url}'
        [crawl]
        delay = 0
        output = 'a.csv'
        [hosts.'{site.host}']
        header = 'X-Key: ${{KEY}}'
        [severities]
        h1_missing = 'off'"""
    )
    done = cli("schedule", "add", "--config", "shop.toml", "--cron", "@yearly", env={"KEY": "tulip"})
    assert "does not use these keys of shop.toml: output" in done.stderr
    execute("UPDATE schedules SET next_at = now() WHERE name = %s", site.host)
    schedules.fire_due_schedule()
    (run_id,) = wait_until(lambda: [row["id"] for row in sql("SELECT id FROM crawls WHERE name = %s", site.host)])
    cli("schedule", "remove", site.host)
    assert Crawl(run_id).wait().status.options["audit"] == {"severities": {"h1_missing": "off"}}
    assert {request.headers["X-Key"] for request in site.requests} == {"tulip"}


def test_the_python_api_takes_the_same_file(yard, serve, tmp_path):
    site = serve(fan(2))
    path = write(
        f"name = 'by-python'\nurls = '{site.url}'\n[crawl]\ndelay = 0\ndepth = 0\noutput = 'a.csv'",
        tmp_path / "shop.toml",
    )
    with pytest.warns(UserWarning, match="does not use these keys"):
        crawl = yard.start(config=path, options=CrawlOptions(depth=1))
    assert (crawl.wait().name, crawl.status().counts["fetched"]) == ("by-python", 3)
    write(crawl.config().replace("depth = 1", "depth = 0"), path)
    assert crawl.recrawl(config=path).wait().counts["fetched"] == 1


def test_the_rest_api_takes_a_files_text(client, serve):
    site = serve(fan(2))
    text = f"name = 'by-rest'\nurls = '{site.url}'\n[crawl]\ndelay = 0\nexclude = '/0$'"
    first = Crawl(client.post("/api/crawls", json={"config": text}).json()["id"]).wait().status
    assert (first.name, first.counts["fetched"]) == ("by-rest", 2)
    again = client.post(f"/api/crawls/{first.id}/recrawl", json={"config": "[crawl]\ndelay = 0"})
    assert Crawl(again.json()["id"]).wait().status.counts["fetched"] == 3
    refused = client.post("/api/crawls", json={"config": text + "\nheader = 'X: ${PATH}'"})
    assert (refused.status_code, "cannot read the variable PATH" in refused.text) == (422, True)


def test_the_help_is_grouped_by_topic_with_the_common_options_first(cli):
    text = cli("crawl", "--help").stdout
    places = [
        text.index(f"\n{line}")
        for line in ("Common options:", "  --config", "  --max-pages ", "Scope:", "Login:", "  --auth")
    ]
    assert places == sorted(places)
    assert text.count("  --max-pages ") == 1


def test_a_parser_is_found_beside_the_file_and_its_items_lead_the_next_steps(cli, serve):
    site = serve({"/": page(title="Oars")})
    Path("shop").mkdir()
    write("def product(response):\n    yield {'name': response.html.css_first('title').text()}", "shop/scraper.py")
    write(f"urls = '{site.url}'\n[crawl]\ndelay = 0\nmain_text = true\nparser = 'scraper.py:product'", "shop/shop.toml")
    steps = cli("crawl", "--config", "shop/shop.toml").stderr.partition("Next steps:\n")[2].splitlines()
    assert [line.split()[1] for line in steps[:3]] == ["items", "export", "audit"]
    assert "--format markdown" in steps[1]
    assert json.loads(cli("items", site.host).stdout)["data"] == {"name": "Oars"}
    assert tomllib.loads(cli("config", site.host).stdout)["crawl"]["parser"] == f"{Path.cwd()}/shop/scraper.py:product"


def test_fetch_uses_the_parts_of_the_file_that_apply_to_one_page(cli, serve):
    site = serve({"/p": page(title="Oars")})
    write(f"""urls = '{site.url}'
        [crawl]
        delay = 0
        json = true
        exclude = '/p'
        webhook_audit = true
        [hosts.'{site.host}']
        header = 'X-Key: tulip'
        [items.product]
        fields.name = 'title'""")
    assert "<title>Oars" in cli("fetch", site.url + "p", "--config", "shop.toml", "--format", "html").stdout
    with pytest.warns(UserWarning, match="A crawl would skip this URL"):
        assert [item.data for item in fetch(site.url + "p", config="shop.toml").items] == [{"name": "Oars"}]
    assert {request.headers["X-Key"] for request in site.requests} == {"tulip"}


def test_fetch_sends_the_files_credentials_only_where_the_crawl_would(cli, serve):
    site = serve({"*": page()})
    same_host = serve({"*": page()}, host=site.host)
    write(f"urls = '{site.url}'\n[crawl]\ndelay = 0\nheader = ['X-Key: tulip', 'Accept-Language: de']")
    notes = [cli("fetch", each.url + "p", "--config", "shop.toml").stderr for each in (site, same_host)]
    assert ["are not sent" in each for each in notes] == [False, True]
    sent = [[each.requests[-1].headers[name] for name in ("X-Key", "Accept-Language")] for each in (site, same_host)]
    assert sent == [["tulip", "de"], [None, "de"]]
