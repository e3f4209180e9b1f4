"""There is no container engine here, so each Compose service's command runs as a local process."""

import base64
import hashlib
import hmac
import json
import os
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import requests
import yaml

from crawlyard.api.embedded.binaries import postgres_folder
from crawlyard.cli.main import crawlyard
from tests.support.crawls import sql
from tests.support.processes import CRAWLYARD, LocalProcess, free_port, is_listening, run, wait_until
from tests.support.site import page

ROOT = Path(__file__).parents[2]
MANIFESTS = list(yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text()))


def compose_services(**variables):
    """Like Compose, this fills in the variables after the YAML is parsed."""
    services = json.dumps(yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"])
    escaped = {name: json.dumps(value)[1:-1] for name, value in variables.items()}
    return json.loads(re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: escaped.get(found[1], found[2]), services))


def run_setup(cluster, folder, **variables):
    """Runs the service `setup` on the test cluster, and returns the secrets that are then in the folder."""
    service = compose_services(**variables)["setup"]
    (script,) = (volume.split(":")[0] for volume in service["volumes"] if service["entrypoint"][1] in volume)
    server = {"PGHOST": str(cluster.home.short_path / "postgres"), "PGDATABASE": "postgres"}
    env = {"PATH": f"{postgres_folder(None)}:{os.defpath}", **server, **service["environment"]}
    run(ROOT / script, folder, command=["sh"], env=env)
    return {file.name: file.read_text() for file in folder.iterdir()}


def is_database_password(password):
    """Checks a password against the SCRAM verifier that Postgres has stored."""
    (role,) = sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'crawlyard'")
    _, rounds, salt, stored_key, _ = re.split("[$:]", role["rolpassword"])
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), base64.b64decode(salt), int(rounds))
    return hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest() == base64.b64decode(stored_key)


def test_compose_generates_its_secrets_once_and_accepts_any_database_password(cluster, tmp_path):
    secrets = run_setup(cluster, tmp_path)
    assert {len(secret) for secret in secrets.values()} == {40}
    assert len(set(secrets.values())) == 3
    assert is_database_password(secrets["postgres_password"])
    awkward = """/@%:'"$x \\ `é`"""
    assert run_setup(cluster, tmp_path, POSTGRES_PASSWORD=awkward) == secrets
    assert is_database_password(awkward)
    assert compose_services(POSTGRES_PASSWORD=awkward)["worker"] == compose_services()["worker"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in compose_services().values() for port in service.get("ports", [])]
    assert {port.rsplit(":", 2)[0] for port in ports} == {"127.0.0.1"}


@pytest.mark.slow
def test_the_services_crawl_a_site_together(cluster, serve, tmp_path):
    sites = [serve({"/": page("/a"), "/a": page("/b")}) for _ in range(2)]
    services = compose_services(
        SEED_URLS=",".join(site.url.replace("//", "//ann:tulip@") for site in sites),
        MAX_DEPTH="1",
        RATE_LIMIT_SECONDS="0.01",
        CONCURRENCY="8",
    )
    ports = {"5555": str(free_port()), "8400": str(free_port())}
    (folder := tmp_path / "secrets").mkdir()
    login = "crawlyard", run_setup(cluster, folder)["password"]
    env = cluster.env | {
        name: value.replace("/secrets", str(folder)) for name, value in services["worker"]["environment"].items()
    }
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
        for url in (f"http://127.0.0.1:{port}/" for port in ports.values()):
            assert (requests.get(url).status_code, requests.get(url, auth=login).status_code) == (401, 200)
        assert [process.status for process in processes] == ["running"] * 4
    finally:
        for process in processes:
            process.teardown()


@pytest.mark.parametrize(
    "manifest", MANIFESTS, ids=lambda manifest: f"{manifest['kind']}-{manifest['metadata']['name']}"
)
def test_the_kubernetes_example_has_valid_manifests_and_commands(manifest):
    assert kubernetes_validate.validate(manifest, "1.33", strict=True)
    for container in manifest.get("spec", {}).get("template", {}).get("spec", {}).get("containers", []):
        name, *arguments = container["args"]
        assert crawlyard.get_command(None, name).make_context(name, arguments).args == []
