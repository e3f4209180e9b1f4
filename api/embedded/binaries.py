"""Finds the Postgres and Redis programs, or downloads them from conda-forge."""

import asyncio
import fcntl
import glob
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.settings import settings

OLDEST_POSTGRES = 14
DOWNLOADED_POSTGRES = 17
_POSTGRES_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql@*/bin",
    "/usr/local/opt/postgresql@*/bin",
)


def postgres_folder(major: int | None) -> Path:
    """Returns the folder of `postgres` and `initdb`. Existing data needs the `major` version that created it."""
    for folder in _installed_postgres() if settings().binaries == "auto" else ():
        found = _major_version(folder)
        if found and (found == major if major else found >= OLDEST_POSTGRES):
            return folder
    major = major or DOWNLOADED_POSTGRES
    return _download(f"postgresql-{major}", f"postgresql {major}.*")


def redis_program() -> Path:
    installed = shutil.which("redis-server") or shutil.which("valkey-server")
    if installed and settings().binaries == "auto":
        return Path(installed)
    return _download("redis", "redis-server >=7") / "redis-server"


def _installed_postgres() -> Iterator[Path]:
    on_path = shutil.which("initdb")
    folders = [Path(on_path).resolve().parent] if on_path else []
    folders += [Path(found) for pattern in _POSTGRES_FOLDERS for found in sorted(glob.glob(pattern), reverse=True)]
    for folder in folders:
        # Root runs Postgres as another user, who must be able to reach it.
        reachable = os.geteuid() != 0 or all(part.stat().st_mode & stat.S_IXOTH for part in (folder, *folder.parents))
        if reachable and (folder / "postgres").exists() and (folder / "initdb").exists():
            yield folder


def _major_version(folder: Path) -> int | None:
    if named := re.search(r"(?:postgresql[/@]|pgsql-)(\d+)/bin$", str(folder)):
        return int(named[1])
    output = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True).stdout
    return int(number[0]) if (number := re.search(r"\d+", output)) else None


def _download(name: str, spec: str) -> Path:
    cache = Path("/var/cache/crawlyard") if os.geteuid() == 0 else platformdirs.user_cache_path("crawlyard")
    prefix = cache / name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    umask = os.umask(0o022)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with open(cache / "download.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Downloading {name} from conda-forge to {cache}. This happens only once.", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                # Use a separate process, because the installer leaves threads running and this one forks later.
                command = [sys.executable, "-P", "-m", __name__, spec, str(prefix)]
                done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
                if done.returncode:
                    raise OSError(done.stdout or "the installer stopped")
                complete.touch()
    except OSError as error:
        raise CrawlyardError(
            f"Could not download {name} from conda-forge ({first_line(error)}). Check the network, "
            "or install PostgreSQL and Redis with your package manager."
        ) from None
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler  # Only the download subprocess needs it, and it is not installed on Windows.

    gateway = rattler.Gateway(cache_dir=prefix.parent / "index")
    records = await rattler.solve(
        ["conda-forge"], [spec], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=True)


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2])))
    except Exception as failure:
        print(failure, flush=True)
        os._exit(1)
    os._exit(0)  # The installer's threads can crash during a normal exit.
