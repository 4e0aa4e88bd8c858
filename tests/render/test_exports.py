import json
from contextlib import closing
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from dsh_tui.core import Bundle, open_store
from dsh_tui.render.export import export
from tests.builders import Session
from tests.core.transcript.samples import ANSWER, hostile, showcase, unsafe_in


def exported(session, root, format):
    with closing(open_store(session.save(root))) as store:
        return b"".join(export(Bundle.of(store, session.id), format)).decode()


def elements(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def as_a_lax_viewer_shows(markdown):
    viewer = MarkdownIt("commonmark").enable("table")
    viewer.validateLink = lambda _: True
    return viewer.render(markdown)


@pytest.mark.parametrize("format", ["md", "html"])
def test_log_text_stays_text(tmp_path, format):
    text = exported(hostile(), tmp_path, format)
    assert not unsafe_in(text)
    page = text if format == "html" else as_a_lax_viewer_shows(text)
    assert "alert(1)" in page
    for tag, attributes in elements(page):
        assert tag not in ("script", "img")
        assert not attributes.keys() & {"src", "onerror"}
        assert attributes.get("href", "http").startswith("http")


@pytest.mark.parametrize(
    "reply",
    [
        "```py\nopen",
        "~~~~\n```",
        "<!-- open",
        "[r]: http://a.invalid/x.png",
        "![a][r]",
        "a <img src=x>",
    ],
)
def test_a_reply_cannot_reach_beyond_itself(tmp_path, reply):
    session = Session().turn("One", reply).turn("Two", "![a][r]\n\n[r]: http://a.invalid/x.png")
    page = as_a_lax_viewer_shows(exported(session, tmp_path, "md"))
    assert "<h2>Turn 2</h2>" in page
    assert "<img" not in page


def test_ordinary_markdown_is_kept(tmp_path):
    text = exported(showcase(), tmp_path, "md")
    assert f"\n\n{ANSWER}" in text
    assert "- [x] 写变更日志\n- [ ] 检查缓存" in text
    assert "```diff\n def total():\n-    return 1\n+    return 2\n```" in text


@pytest.mark.parametrize("format", ["md", "html"])
def test_shadowed_and_synthesized_items_are_marked(tmp_path, format):
    lines = exported(showcase(), tmp_path, format).splitlines()
    assert any("exit 1" in line and "shadowed" in line for line in lines)
    assert sum("not on disk" in line for line in lines) == 4


def test_jsonl_holds_the_stored_events(tmp_path):
    session = hostile().begin("Crash")
    records = [json.loads(line) for line in exported(session, tmp_path, "jsonl").splitlines()]
    assert {record.pop("surface") for record in records} == {"current", "shadowed", "log-only"}
    assert records[:-2] == session.events
    assert [record["synthetic"] for record in records[-2:]] == [True, True]
