"""There is no container engine here, so each Compose service's command runs as a local process."""

import json
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from crawlyard.cli.main import crawlyard
from tests.support.processes import CRAWLYARD, LocalProcess, free_port, is_listening, run, wait_until
from tests.support.site import page

ROOT = Path(__file__).parents[2]
MANIFESTS = list(yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text()))


def compose_services(**variables):
    text = (ROOT / "docker-compose.yml").read_text()
    return yaml.safe_load(re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: variables.get(found[1], found[2]), text))[
        "services"
    ]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in compose_services().values() for port in service.get("ports", [])]
    assert {port.rsplit(":", 2)[0] for port in ports} == {"127.0.0.1"}


def test_the_services_crawl_a_site_together(cluster, serve, tmp_path):
    sites = [serve({"/": page("/a"), "/a": page("/b")}) for _ in range(2)]
    services = compose_services(
        SEED_URLS=",".join(site.url for site in sites), MAX_DEPTH="1", RATE_LIMIT_SECONDS="0.01", CONCURRENCY="8"
    )
    ports = {"5555": str(free_port()), "8400": str(free_port())}
    env = cluster.env | services["worker"]["environment"]
    env |= {
        "CRAWLYARD_DATABASE_URL": cluster.new_database("compose"),
        "CRAWLYARD_REDIS_URL": cluster.redis_url[:-1] + "1",
    }

    def local(words):
        swaps = ports | {"0.0.0.0": "127.0.0.1", "/data": str(tmp_path)}
        return [re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], word) for word in words]

    run(*services["migrate"]["command"], env=env)
    names = ("worker", "renderer", "flower", "dashboard")
    processes = [
        LocalProcess(name, [*CRAWLYARD, *local(services[name]["command"])], tmp_path / name, env) for name in names
    ]
    try:
        run(*local(services["seeder"]["command"]), env=env)
        records = [json.loads(line) for line in (tmp_path / "pages.jsonl").read_text().splitlines()]
        assert sorted(record["reason"] or "" for record in records) == [""] * 4 + ["depth"] * 2
        wait_until(lambda: all(is_listening(int(port)) for port in ports.values()))
        for name in names:
            _, program, *arguments = local(services[name]["healthcheck"]["test"])
            subprocess.run([Path(CRAWLYARD[0]).with_name(program), *arguments], env=env, check=True)
        assert [process.status for process in processes] == ["running"] * 4
    finally:
        for process in processes:
            process.teardown()


@pytest.mark.parametrize(
    "manifest", MANIFESTS, ids=lambda manifest: f"{manifest['kind']}-{manifest['metadata']['name']}"
)
def test_the_kubernetes_example_fits_the_schemas_and_the_command(manifest):
    assert kubernetes_validate.validate(manifest, "1.33", strict=True)
    for container in manifest.get("spec", {}).get("template", {}).get("spec", {}).get("containers", []):
        name, *arguments = container["args"]
        assert crawlyard.get_command(None, name).make_context(name, arguments).args == []
