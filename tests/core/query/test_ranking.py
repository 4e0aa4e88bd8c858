"""Order and snippets against a plain model, with more hits and text than the shortcuts cover."""

import random

import pytest

from tests.core.query.support import clause, query_on, saying

SIZE = 240


def text_of(chance, count):
    fillers = chance.choice([1, 5, 60, 60, 60, 400, 1500])
    words = [f"w{chance.randrange(10**6)}" for _ in range(fillers)] + ["needle"] * count
    chance.shuffle(words)
    gaps = [" "] * 6 + ["\n", "\n        ", " " * 400]
    return "".join(word + chance.choice(gaps) for word in words).strip()


def snippet_of(text):
    text = " ".join(text.split())
    start = text.index("needle") - SIZE // 3
    if len(text) <= SIZE:
        return text
    if start <= 0:
        return f"{text[: SIZE - 1]}…"
    return (
        f"…{text[1 - SIZE :] if start + SIZE - 2 >= len(text) else text[start:][: SIZE - 2] + '…'}"
    )


def all_pages(search, **options):
    page = search("needle", **options)
    yield from page.items
    while page.next_cursor:
        page = search("needle", cursor=page.next_cursor, **options)
        yield from page.items


@pytest.mark.parametrize("counts", [[0, 1], [1] * 30 + [2, 3], range(12)], ids=str)
def test_every_page_is_the_models(tmp_path, counts):
    chance = random.Random(str(counts))
    texts = {f"s{number:02}": [] for number in range(40)}
    for id in ["s00"] * 300 + chance.choices([*texts], k=200):
        texts[id].append(text_of(chance, chance.choice(counts)))
    sessions = [saying(id, *some) for id, some in texts.items()]
    hits = sorted(
        (-text.count("needle"), len(text), -event["time"], session.id, event["seq"], text)
        for session in sessions
        for event, text in zip(session.events, texts[session.id], strict=True)
        if "needle" in text
    )
    hits = [(id, seq, snippet_of(text)) for *_, id, seq, text in hits]

    def best(ids):
        return sorted(
            {hit[0]: hit for hit in reversed(hits) if hit[0] in ids}.values(), key=hits.index
        )

    def facts(found):
        for hit in found:
            assert {hit.snippet[low:high] for low, high in hit.highlights} <= {
                "needle"[:length] for length in range(1, 7)
            }
            assert len(hit.highlights) >= hit.snippet.count("needle")
        return [(hit.session_id, hit.seq, hit.snippet) for hit in found]

    with query_on(tmp_path, *sessions) as query:
        for ids, limit in ([*texts], 3), ([*texts], 20), (["s07", "s21", "s39"], 2):
            found = all_pages(
                query.search_sessions, session_filters=[clause("id", *ids)], limit=limit
            )
            assert facts([one.best_match for one in found]) == best(ids)
        found = all_pages(lambda text, **options: query.search_events("s00", text, **options))
        assert facts([*found]) == [hit for hit in hits if hit[0] == "s00"]
