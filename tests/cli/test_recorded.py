"""The commands on stores that the harness wrote, and on damaged ones."""

import gzip
import json
from urllib.parse import unquote

from dsh_tui.cli.main import main


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_every_recorded_session_is_listed_and_shows_what_was_announced(reference, capsys):
    compared = 0
    for home in (*(reference / "corpus").glob("*-*"), reference / "corpus/upgraded"):
        shown = {}
        for session in printed(capsys, "list", "--store", home):
            events = printed(capsys, "show", session["id"], "--store", home)
            shown[session["id"]] = [event for event in events if not event.get("synthetic")]
            assert len(shown[session["id"]]) == session["events"] > 0
        for path in home.glob("expected/*/events.jsonl.gz"):
            events = shown[unquote(path.parent.name)]
            for line in gzip.decompress(path.read_bytes()).splitlines():
                announced = json.loads(line)
                if "torn" not in home.name or announced["seq"] < len(events):
                    event = events[announced["seq"]]
                    assert event == announced | {"surface": event["surface"]}
                    compared += 1
    assert compared > 10_000


def test_each_kind_of_damage_gives_its_state_and_hides_nothing(reference, capsys):
    for case, expected in json.loads((reference / "damaged/expected.json").read_bytes()).items():
        store = ("--store", reference / "damaged" / case)
        listed = {
            one["id"]: (one["state"], one["events"]) for one in printed(capsys, "list", *store)
        }
        assert listed.pop(expected["session_id"]) == (
            expected["state"],
            expected["readable_events"],
        )
        ((neighbour, (state, _)),) = listed.items()
        assert state == "ok"
        markers = {
            expected["marker"]: expected["session_id"],
            expected["neighbour_marker"]: neighbour,
        }
        for marker in filter(None, markers):
            assert {hit["sessionId"] for hit in printed(capsys, "search", marker, *store)} == {
                markers[marker]
            }
