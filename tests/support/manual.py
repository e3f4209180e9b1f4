"""Follows a page of the manual as a reader would, and compares the output that it shows with the real output."""

import os
import random
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from crawlyard.cli import sample_site
from crawlyard.runtime.errors import CrawlyardError
from tests.support.commands import invoke

_BLOCK = re.compile(r"((?:^.+\n)*)\n```(\w*)\n((?s:.*?))^```\n", re.M)
_SAVE_AS = re.compile(r"[Ss]ave\s+(?:\w+\s+)*?as\s+`([^`]+)`")
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
# A terminal draws a crawl's progress in place and erases it. Elsewhere it is printed every few seconds.
_PROGRESS = re.compile(r"^[\d,]+ fetched.* pages/s.*\n", re.M)
_VARYING = {
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:[\d.]+)?": "TIME",
    r"\b(\d+ min )?[\d.]+ (s|ms|min)\b": "DURATION",
    r"[\d,.]+ pages/s": "SPEED",
    r"\b[0-9a-f]{8,}\b": "HASH",
    r'("cursor":|[Ss]chedule )\d+': r"\1ID",
    r"(?<=127\.0\.0\.1:)\d{5}\b": "PORT",  # of `demo`, which takes any free one
    r"[ \t]+": " ",
}


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    shown: str
    status: int = 0


def steps_of(markdown):
    """Returns the commands of the `console` blocks, and the blocks that follow the words "save this as `NAME`"."""
    steps = []
    for introduction, language, text in _BLOCK.findall(markdown):
        if language == "console":
            _, *parts = _COMMAND.split(text)
            for line, shown in zip(parts[::2], parts[1::2], strict=True):
                if line == "echo $?":
                    steps[-1].status = int(shown)
                else:
                    steps.append(Command(line.replace("\\\n", ""), shown))
        elif name := _SAVE_AS.search(introduction):
            steps.append(File(name[1], text))
    return steps


def _lines(output):
    output = _PROGRESS.sub("", output)
    for pattern, placeholder in _VARYING.items():
        output = re.sub(pattern, placeholder, output)
    return [line.strip() for line in output.splitlines() if line.strip()]


def matches(shown, real, earlier_crawls=0):
    """Returns whether `real` is the output that is shown.

    A line of `...` stands for any lines, and `...` within a line for any text. The manual numbers its crawls from 1,
    so a number may also be higher by `earlier_crawls`.
    """

    def pattern_of(line):
        if line == "...":
            return r"(?:.*\n)*?"
        text = ".*".join(map(re.escape, line.split("...")))
        return re.sub(r"\b\d\b", lambda digit: f"(?:{digit[0]}|{int(digit[0]) + earlier_crawls})", text) + "\n"

    return bool(re.fullmatch("".join(map(pattern_of, _lines(shown))), "".join(f"{line}\n" for line in _lines(real))))


class Reader:
    """Takes the steps of one page in the current folder, with the sample site running as if in a second terminal."""

    def __init__(self, earlier_crawls):
        self._earlier_crawls = earlier_crawls
        self._site = ExitStack()
        self._cursor = "0"
        self._port = self._serve_on_a_free_port()

    def close(self):
        self._site.close()

    def take(self, step):
        if isinstance(step, File):
            Path(step.name).write_text(self._with_real_port(step.text))
            return
        # A cursor depends on every earlier crawl, so pass the last one that was printed, as a reader would.
        line = re.sub(r"(?<=--since )[1-9]\d*", self._cursor, self._with_real_port(step.line))
        real = self._run(line, step.status)
        self._cursor = [self._cursor, *re.findall(r'"cursor":(\d+)', real)][-1]
        real = re.sub(rf":{self._port}\b", f":{sample_site.PORT}", real)
        assert matches(step.shown, real, self._earlier_crawls), f"$ {step.line}\n{real}\nThe page shows:\n{step.shown}"

    def _serve_on_a_free_port(self):
        """The port has four digits, like the manual's, so that the pages have the same sizes."""
        for port in random.sample(range(2000, 10000), 50):
            try:
                self._site.enter_context(sample_site.serving(port))
            except CrawlyardError:
                continue
            return port
        raise AssertionError("no port is free")

    def _with_real_port(self, text):
        return text.replace(f":{sample_site.PORT}", f":{self._port}")

    def _run(self, line, status):
        command, _, pipeline = line.partition(" | ")
        program, *arguments = shlex.split(command)
        if program == "export":
            os.environ.update(each.split("=", 1) for each in arguments)
            return ""
        if program not in ("crawlyard", "./manage"):
            return _shell(line, status)
        if arguments[:2] == ["demo", "--serve"]:
            self._site.close()
            address = self._site.enter_context(sample_site.serving(self._port, *arguments[3:]))
            return f"Serving a sample site at {address}\nPress Ctrl-C to stop it.\n"
        os.environ["CRAWLYARD_PROGRAM"] = program
        result = invoke(*arguments, status=status)
        if pipeline:
            return result.stderr + _shell(pipeline, 0, result.stdout)
        # click's mix of the two streams lacks whatever was printed with `writelines`.
        return max(result.output, result.stderr + result.stdout, key=len)


def _shell(line, status, stdin=""):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        line, shell=True, env=env, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    assert done.returncode == status, done.stdout
    return done.stdout
