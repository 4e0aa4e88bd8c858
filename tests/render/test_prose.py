import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_tui.render.code import code_spans
from dsh_tui.render.prose import markdown_parser, needs_parsing, plain_prose, prose_lines


def shown(source):
    return "\n".join(line.text.plain for line in prose_lines(source, None))


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("**注意：**库存", "<strong>注意：</strong>库存"),
        ("这叫**“超卖”**问题", "这叫<strong>“超卖”</strong>问题"),
        ("**一：**甲，**二：**b", "<strong>一：</strong>甲，<strong>二：</strong>b"),
        ("用**`lock`**即可", "用<strong><code>lock</code></strong>即可"),
        ("**스크립트(script)**는", "<strong>스크립트(script)</strong>는"),
        ("长 * 宽 * 高", "长 * 宽 * 高"),
        ("**note:**text", "**note:**text"),
        ("**$5** or **$6**", "<strong>$5</strong> or <strong>$6</strong>"),
        ("$5 is *less* than $6", "$5 is <em>less</em> than $6"),
        ("$HOME and `a$`", "$HOME and <code>a$</code>"),
    ],
)
def test_emphasis(source, html):
    assert markdown_parser().renderInline(source) == html


@pytest.mark.parametrize(
    "source",
    [
        r"so \(a_1 * b_2 * \{c\}\) holds",
        r"\[ x \\ y \]",
        r"即$\{a*b*c\}$是",
        r"$$\sum_{i} \, x_{i}$$",
        "$$\na \\\\\n- b\n=\nc\n$$",
        "\\[\n\\{a\\}\n\n+ b\n\\]",
    ],
)
def test_maths_stays_as_it_was_written(source):
    assert shown(source) == source


def test_an_unclosed_formula_leaves_the_rest_as_markdown():
    assert shown("$$\n**a** \\* b") == "$$\na * b"


def test_a_token_that_spans_lines_is_styled_on_each():
    assert code_spans('"""a\nb"""\nx', "python") == [
        [('"""a', "string")],
        [('b"""', "string")],
        [("x", "")],
    ]


@settings(max_examples=1500)
@given(st.text("ab1 \n*`_[]():\\&#;~<>|-$.中", max_size=9).map(lambda text: f"a{text}b"))
def test_text_that_is_not_parsed_would_have_stayed_as_it_is(source):
    if not needs_parsing(source):
        tokens = markdown_parser().parse(source)
        assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
        assert {token.type for token in tokens[1].children} <= {"text", "softbreak", "hardbreak"}
        assert "".join("".join(one.content for one in tokens[1].children).split()) == "".join(
            source.split()
        )


def test_quotes_in_a_command_are_highlighted():
    spans = [("grep ", ""), ("'a \"b'", "string"), (" \\' ", ""), ('"c\\""', "string")]
    assert code_spans("".join(text for text, _ in spans), "bash") == [spans]


_PIECES = [
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "  ",
    "# ",
    "```",
    "a",
    "*",
    "|a|\n|-|\n",
    "---",
    "[a](b)",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*_PIECES, "> " * 50, "\x1b"]), max_size=14).map("".join))
def test_plain_prose_is_the_text_of_the_styled_lines(source):
    styled = [line.lead.plain + line.text.plain for line in prose_lines(source, None)]
    assert plain_prose(source) == styled


def test_blocks_keep_their_margins():
    source = "3. a\n   > b\n   >\n   > - c\n4.\n\nd"
    assert plain_prose(source) == ["3. a", "   ▎ b", "   ▎ ", "   ▎ • c", "4. ", "", "d"]
