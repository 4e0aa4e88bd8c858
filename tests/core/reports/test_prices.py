import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core.config import Config, ConfigError
from dsh_tui.core.log.payloads import Usage
from dsh_tui.core.log.usage import RequestFacts
from dsh_tui.core.reports.prices import Prices
from tests.spending import FLASH, OTHER, PRO, configure, dollars, utc

BUILT_IN = Prices(Config())
MILLION = 1_000_000
ROW = "[[prices]]\nmodel = 'big-model'\ninput = 2\noutput = 8\n"


def request(when, route=FLASH, **tokens):
    time = utc(when) if isinstance(when, str) else when
    return RequestFacts(
        0, time, 1, 1, "reply", *route, Usage(**tokens or {"input_tokens": MILLION})
    )


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("2026-08-16T02:00", 0.14),  # before there were peak hours
        ("2026-08-16T15:59:59.999", 0.14),
        ("2026-08-16T16:00", 0.22),
        ("2026-08-22T02:00", 0.44),  # the last Saturday that had them
        ("2026-08-23T02:00", 0.22),
        ("2026-09-10T00:59:59.999", 0.15),
        ("2026-09-10T01:00", 0.30),
        ("2026-09-10T04:00", 0.15),
        ("2026-09-11T09:59:59.999", 0.30),
    ],
)
def test_the_price_is_that_of_the_time_of_the_request(when, expected):
    assert BUILT_IN.cost(request(when)) == pytest.approx(expected)


@given(
    st.integers(utc("2026-08-10") // 60_000, utc("2026-09-20") // 60_000),
    st.sampled_from(["deepseek-official", "deepseek", "deepseek-account", "openrouter", ""]),
    st.sampled_from([FLASH[1], PRO[1], "deepseek-flash", "deepseek-v4-flash-vision-exp", "x"]),
)
def test_every_row_agrees_with_a_second_opinion(minute, provider, model):
    logged = {"inputTokens": 1, "outputTokens": 20, "cacheReadTokens": 300, "cacheWriteTokens": 4}
    one = RequestFacts(0, minute * 60_000, 1, 1, "reply", provider, model, Usage(1, 20, 300, 4))
    assert BUILT_IN.cost(one) == pytest.approx(dollars(one.time, provider, model, logged))


def test_an_unknown_price_is_never_free():
    unknown, known = request("2026-09-12", OTHER), request("2026-09-12")
    assert BUILT_IN.total([unknown]).cost is None
    both = BUILT_IN.total([unknown, known])
    assert (both.cost, both.unpriced_tokens) == (pytest.approx(0.15), MILLION)
    assert BUILT_IN.total([unknown]) + BUILT_IN.total([known]) == both


def test_own_rows_come_first_from_their_date_on():
    configure(
        f"{ROW}cache_write = 2.5\n"
        "[[prices]]\nmodel = ['deepseek-v4-flash']\nprovider = 'deepseek-official'\n"
        "since = 2026-11-02\ninput = 1\ncached = 0\noutput = 3\npeak = true\n"
    )
    cost = Prices().cost
    assert cost(request("2026-09-14T02:00", OTHER, cache_read_tokens=MILLION)) == 2
    assert cost(request("2026-09-14T02:00", OTHER, cache_write_tokens=MILLION)) == 2.5
    assert cost(request("2026-11-01T23:59")) == pytest.approx(0.15)
    assert cost(request("2026-11-02T02:00")) == 2
    assert cost(request("2026-11-02T00:00", cache_read_tokens=MILLION)) == 0
    assert cost(request("2026-11-02T00:00", ("deepseek", FLASH[1]))) == pytest.approx(0.15)


def test_yuan_are_quoted_where_they_are_known_and_converted_elsewhere():
    configure("currency = 'CNY'")
    assert Prices().cost(request("2026-09-12")) == 1
    assert Prices().cost(request("2026-09-12", PRO)) == 4.5
    assert Prices().cost(request("2026-08-01")) is None
    configure(f"currency = 'CNY'\nper_dollar = 7\n{ROW}currency = 'USD'")
    assert Prices().cost(request("2026-09-12")) == 1
    assert Prices().cost(request("2026-08-01")) == pytest.approx(0.98)
    assert Prices().cost(request("2026-08-01", OTHER)) == 14


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("currency = 'EUR'", "per_dollar"),
        ("currency = 'yuan'", "currency"),
        ("per_dollar = 0", "per_dollar"),
        (f"{ROW}currency = 'CNY'", "is in CNY, but costs are shown in USD"),
        (f"{ROW}since = '2026-01-01'", "without quotes"),
        (f"{ROW}cached = -1", "cached"),
        (f"{ROW}cached = nan", "cached"),
        (f"{ROW}cached = '$1'", "cached"),
        (f"{ROW}per_dollar = 7", "go above"),
        ("[[prices]]\nmodel = 'm'\ninput = 1", "missing required field `output`"),
        ("[prices]\nmodel = 'm'", r"\[\[prices\]\]"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(text, cause):
    configure(text)
    with pytest.raises(ConfigError, match=rf"config\.toml.*{cause}"):
        Prices()
