"""Why a step was dear: lost caches, and the parts of the context."""

from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.config import Config
from dsh_tui.core.reports.cache_losses import cache_losses
from dsh_tui.core.reports.context_parts import context_parts
from dsh_tui.core.reports.prices import Prices
from dsh_tui.core.slices import finish
from dsh_tui.core.transcript.session import OpenSession
from tests.builders import Session, text_block
from tests.spending import FLASH, OTHER, PRO, bill, configure, utc

SATURDAY = utc("2026-09-12T12:00")


@pytest.fixture
def read(tmp_path):
    def moment(session):
        session.save(tmp_path)
        with closing(open_store(tmp_path)) as store:
            [entry] = store.entries()
            return OpenSession.read(store, entry).now

    return moment


def header(session, effort="low", **fields):
    config = {"provider": FLASH[0], "model": FLASH[1], "reasoningEffort": effort}
    logged = {"config": config, "tools": [{"name": "bash"}], **fields}
    return session.add("request/header", {"header": logged, "reason": "change"})


def system(session, text):
    message = session.message("system", [text_block(text)], {"kind": "system-prompt"})
    return session.add("system/message", session.at | {"message": message}, surfaceOp="append")


def warm(version=4, route=FLASH, **fields):
    """In its second step, after a prompt of 100,000 tokens."""
    session = header(Session(version=version, time=SATURDAY, **fields).begin("Go"))
    return bill(session, route, input=1000, cacheRead=99_000).next_step()


def losses_of(now, prices=None):
    return finish(cache_losses(now, prices or Prices(Config())))


def rewind(session):
    session.compact("Gone").events[-1]["data"]["source"] = {"kind": "plugin", "plugin": "rewind"}


@pytest.mark.parametrize(
    ("version", "change", "expected"),
    [
        (4, lambda _: None, []),
        (4, header, []),
        (0, lambda session: header(session, system="Be brief."), ["system-prompt"]),
        (4, lambda session: system(session, "Be brief."), ["system-prompt"]),
        (4, lambda session: header(session, tools=[]), ["tools"]),
        (4, lambda session: header(header(session, tools=[])), []),
        (4, lambda session: header(session, "high"), ["settings"]),
        (0, lambda session: session.compact("Summary"), ["compaction"]),
        (4, lambda session: header(session.compact("Summary"), tools=[]), ["tools", "compaction"]),
        (4, rewind, ["history"]),
        (4, lambda session: session.add("image/offload", {"targets": []}), ["history"]),
    ],
)
def test_a_loss_has_its_cost_and_what_changed_before_it(read, version, change, expected):
    change(session := warm(version))
    [loss] = losses_of(read(bill(session, input=95_000, cacheRead=10_000)))
    assert (loss.request.step, loss.tokens, loss.changes, loss.pause_ms) == (2, 90_000, expected, 0)
    assert loss.extra_cost == pytest.approx(90_000 * (0.15 - 0.003) / 1e6)


def test_another_model_and_a_pause_are_told_and_a_slow_reply_is_no_pause(read):
    session = bill(warm(), PRO, input=100_000)
    session.time += 3_600_000
    bill(session.next_step(), PRO, input=100_000).next_step()
    session.time += 3_600_000
    losses = losses_of(read(bill(session, PRO, input=100_000)))
    assert [(one.changes, one.pause_ms) for one in losses] == [
        (["model"], 0),
        ([], 3_601_000),
        ([], 0),
    ]


def test_new_text_a_lagging_cache_and_a_shorter_prompt_are_no_losses(read):
    session = bill(warm(), input=500_000, cacheRead=96_000).next_step()
    assert losses_of(read(bill(session.compact("Summary"), input=400, cacheRead=8000))) == []


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize(
    ("summary_tokens", "resent", "lost"), [(5000, 0, []), (7000, 0, []), (5000, 9000, [9000])]
)
def test_a_summary_and_a_new_prompt_were_never_in_the_cache(
    read, version, summary_tokens, resent, lost
):
    """The system prompt's 8,000 tokens hit, and the length of a text only hints at its tokens."""
    session = warm(version).say("r" * 40_000).compact("s" * 20_000).say("p" * 4000)
    bill(session, input=summary_tokens + 1000 + resent, cacheRead=8000)
    assert [loss.tokens for loss in losses_of(read(session))] == lost


def test_a_provider_that_reports_no_cache_has_none_to_lose(read):
    session = bill(bill(Session().begin("Go"), OTHER, input=9000).next_step(), OTHER, input=9500)
    assert losses_of(read(session)) == []


def test_an_unpriced_loss_has_no_cost_and_a_written_one_has_the_price_of_writing(read):
    now = read(bill(warm(route=OTHER), OTHER, cacheWrite=100_000))
    assert [loss.extra_cost for loss in losses_of(now)] == [None]
    configure("[[prices]]\nmodel='big-model'\ninput=10\ncached=1\ncache_write=12\noutput=0")
    assert [loss.extra_cost for loss in losses_of(now, Prices())] == [pytest.approx(1.1)]


def test_a_fork_can_lose_the_cache_of_its_source_and_inherits_no_loss(read):
    session = bill(warm(parentSession="source", isSeeded=True), input=100_000).end()
    session.add("session/end-seed", {"inherited": True})
    [loss] = losses_of(read(bill(session.begin("Again"), input=100_100)))
    assert (loss.request.turn, loss.tokens) == (2, 100_000)


@pytest.mark.parametrize("version", [0, 4])
def test_the_context_is_what_the_model_still_sees(read, version):
    session = Session(version=version).turn("x" * 99_000).compact("s" * 40).begin("缓存" * 100)
    header(session, system="p" * 800) if version == 0 else system(header(session), "p" * 800)
    session.say("i" * 80, {"kind": "plugin", "plugin": "skills"})
    session.tool("bash", {"command": "make"}, "o" * 4000).reply("r" * 120, "t" * 400).end()
    parts = finish(context_parts(now := read(session)))
    assert list(parts.tokens.items()) == [
        *[("result", 1000), ("system-prompt", 200), ("prompt", 150), ("reasoning", 100)],
        *[("reply", 30), ("injected", 20), ("summary", 10), ("call", 6), ("tool-definitions", 5)],
    ]
    largest = parts.largest[0]
    assert (largest.label, now.event(largest.seq).type) == ("bash make", "tool/result")
