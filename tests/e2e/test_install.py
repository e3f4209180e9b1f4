"""`manage` and `.ci/wheels` name the package that cannot be installed. The packages come from a local folder."""

import io
import runpy
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import clean_environment, free_port, run

ROOT = Path(__file__).parents[2]


def add_wheel(folder, version, platform):
    with zipfile.ZipFile(folder / f"tide-{version}-py3-none-{platform}.whl", "w") as wheel:
        wheel.writestr(f"tide-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: tide\nVersion: {version}\n")


def add_source_that_needs_a_compiler(folder, version):
    files = {
        "PKG-INFO": f"Metadata-Version: 2.2\nName: tide\nVersion: {version}\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
        "backend.py": "raise SystemExit('cargo was not found')",
    }
    with tarfile.open(folder / f"tide-{version}.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"tide-{version}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def failure_of(*arguments):
    with pytest.raises(SystemExit) as exited:
        runpy.run_path(ROOT / "manage")["install"](sys.executable, ["--dry-run", *map(str, arguments)])
    return str(exited.value)


@pytest.mark.slow
def test_manage_blames_the_network_only_when_it_is_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    add_source_that_needs_a_compiler(tmp_path, "2")
    unbuilt = failure_of("--no-index", "--find-links", tmp_path, "tide")
    assert "there is no wheel of tide for Python" in unbuilt
    assert "cargo was not found" in unbuilt
    missing = failure_of("--no-index", "--find-links", tmp_path, "tide==3")
    assert "pip cannot install tide==3 for Python" in missing
    assert "network" not in unbuilt + missing
    assert "Check the network" in failure_of("--index-url", f"http://127.0.0.1:{free_port()}/", "--retries", 1, "tide")


@pytest.mark.slow
def test_the_wheel_check_fails_if_the_newest_release_lacks_a_wheel_that_the_pinned_one_has(tmp_path):
    add_wheel(tmp_path, "1", "any")
    add_wheel(tmp_path, "2", "manylinux_2_28_x86_64.manylinux_2_28_aarch64.macosx_15_0_arm64.macosx_11_0_x86_64")
    add_source_that_needs_a_compiler(tmp_path, "2")
    (tmp_path / "requirements.txt").write_text("tide==1")
    (tmp_path / "uv.toml").write_text('no-index = true\nfind-links = ["."]\ncache-dir = "cache"')
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nname = "port"\nversion = "1"\ndependencies = []\noptional-dependencies.sea = ["tide"]'
    )
    check = {"command": [sys.executable, ROOT / ".ci" / "wheels"], "env": clean_environment()}
    assert "32 of 32" in run("--pinned", tmp_path, **check).stdout
    report = run(tmp_path, status=1, **check).stdout
    assert "aarch64-apple-darwin, Python 3.14, newest versions, extras: sea" in report
    assert "tide==2" in report
    assert "60 of 64" in report
