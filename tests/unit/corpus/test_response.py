"""The response that a parser receives, as users build it for their own tests."""

import subprocess
import sys

import pytest

from crawlyard.api import Follow, Response


def test_importing_it_loads_no_database_layer():
    script = "import sys; from crawlyard.api import Follow, Response; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"psycopg", "sqlalchemy", "celery", "pydantic", "crawlyard.api.public"} & set(loaded.split())


def test_a_saved_page_is_decoded_as_it_declares(tmp_path):
    (tmp_path / "rope.html").write_bytes("<meta charset=koi8-r><h1>Канат</h1><a href=2#top>".encode("koi8-r"))
    response = Response.from_file(tmp_path / "rope.html", url="https://shop.test/p/1", headers={"X-Total": "3"})
    assert (response.html.css_first("h1").text(), response.status) == ("Канат", 200)
    assert (response.headers["x-TOTAL"], response.headers.get("Content-Type")) == ("3", "text/html")
    assert response.follow(response.html.css_first("a")) == Follow("https://shop.test/p/2#top")


def test_markup_inside_json_is_not_taken_for_the_pages_own(tmp_path):
    content = '["é <meta charset=koi8-r><base href=/other/>"]'
    (tmp_path / "a.json").write_text(content, encoding="utf-8-sig")
    response = Response.from_file(tmp_path / "a.json", url="https://shop.test/api/1")
    assert (response.json(), response.follow("2").url) == ([content[2:-2]], "https://shop.test/api/2")


def test_following_an_element_with_no_url_says_so():
    response = Response("https://shop.test/", "<b>é</b>")
    with pytest.raises(TypeError, match="<b> with no href"):
        response.follow(response.html.css_first("b"))
