"""What the mode `best` looks for: the words of a query, and the ways to spell each."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from ..index.identifiers import words_of
from ..index.tokens import fold_case, fold_tokens, is_unspaced, tokens_of
from .patterns import MOST_PHRASE_TOKENS, Phrase

_FUNCTION_WORDS_TEXT = """
    a about after again against all also although am among an and any are as at be because been
    before being between both but by can could did do does down during each even every for from get
    gets got had has have he her here him his how i if in inside instead into is it its just let
    like made make may me might must my no not of off on only onto or other our out over rather she
    should so some something still such than that the their them then there these they thing this
    those though through to too under until up upon us very via was we were what when where whether
    which while who whose why will with within without would you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS_TEXT.split())
_CHINESE_FUNCTION_WORDS = (
    "为什么|什么|怎么|怎样|如何|哪[个些里]?|多少|那个|这个|时候|[的了吗呢吧啊是在和与把被谁]"
)
# Quotes that touch ASCII are part of some code. Chinese sets no space around its quotes.
_QUOTED = r"""(?<![!-~])["“]([^"“”]+)["”](?![!-~])"""
_PIECES = re.compile(rf"{_QUOTED}|(?:(?!{_QUOTED})\S)+")
_WIDE_PUNCTUATION = "，。、：；？！（）「」《》"
_PLAIN_WORD = re.compile(
    rf"[({_WIDE_PUNCTUATION}]*([^\W\d_]+)(?:['’](?:s|t|ve|d|ll|re|m))?[,.?!;){_WIDE_PUNCTUATION}]*"
)
_QUOTES, _SENTENCE_ENDS = "\"'`“”‘’「」", ",.?!:;，。？！：；"
_SNAKE_CASE = re.compile("[a-z]+(?:_[a-z]+){1,7}")
_HASH = re.compile("[0-9a-f]{7,}")
_WHOLE_HASH_CHARS, _ABBREVIATED_HASH_CHARS = 40, range(7, 13)
_MOST_TERMS = 48


class Term(Struct, frozen=True, eq=False):
    """One thing to look up: a word, a quoted phrase, or two neighbouring Chinese characters."""

    spellings: list[Phrase]
    """Any of them counts."""
    covers: int = 0
    """A bit for each of the query's `words` that it stands for."""
    plain_word: str = ""
    """Set for an ordinary word, which may have other endings."""
    may_be_mistyped: bool = False
    is_quoted: bool = False
    correction: str = ""
    """Set if it stands in for a mistyped word."""

    @property
    def expression(self) -> str:
        return " OR ".join(phrase.expression for phrase in self.spellings)


class QueryTerms:
    """A query taken apart. A set of its words is an int, with a bit for each of `words`."""

    def __init__(self, text: str, *, prefix: bool) -> None:
        """With `prefix`, the last word may go on."""
        self.words: list[str] = []
        """What a session must have to match in full. Each Chinese character is one."""
        self.terms: list[Term] = []
        self._joined_to_previous: set[int] = set()
        pieces = list(_PIECES.finditer(text))
        del pieces[_MOST_TERMS // 2 : -_MOST_TERMS // 2]  # pasted errors differ most at their ends
        content = [piece for piece in pieces if not _is_function_word(piece[0])]
        content = [piece for piece in content if tokens_of(piece[0])] or pieces
        is_error_text = any(piece[0].endswith(":") for piece in pieces)
        for piece in content:
            goes_on = prefix and piece.end() == len(text)
            if piece[1]:
                self._add(piece[1], Term([Phrase(tokens_of(piece[1]), False)], is_quoted=True))
                continue
            for is_run, characters in groupby(piece[0], is_unspaced):
                if is_run:
                    self._add_unspaced("".join(characters))
                else:
                    self._add_word("".join(characters), goes_on, may_correct=not is_error_text)
        del self.terms[_MOST_TERMS // 2 : -_MOST_TERMS // 2]
        self.everything = _union(term.covers for term in self.terms)
        """The words that a full match has."""
        self.quoted = _union(term.covers for term in self.terms if term.is_quoted)
        tokens = tokens_of(text)
        head, tail = tokens[:MOST_PHRASE_TOKENS], tokens[-MOST_PHRASE_TOKENS:]
        self.whole = (
            [Phrase(tail, prefix)]
            if head == tokens
            else [Phrase(head, False), Phrase(tail, prefix)]
        )
        """The query word for word or, if it is long, both its ends."""
        self.looks_pasted = len(tokens) > 3 or not all(term.plain_word for term in self.terms)
        """Then a session that has the `whole` query, word for word, comes first."""
        self.verbatim = _verbatim(text, has_function_word=len(content) < len(pieces))
        """If set, a session that has these very characters, in any case, comes before even that."""
        self.is_sentence = self.size(self.everything) > 6 or (
            self.size(self.everything) > 4 and len(content) < len(pieces)
        )
        """Then a full match needs all its words in one event."""

    def is_enough(self, covered: int) -> bool:
        """Whether a session with these words is worth showing."""
        # Chinese has more function words than any list has.
        share = 0.5 if "".join(self.words).isascii() else 0.3
        return not self.quoted & ~covered and self.size(covered) >= share * self.size(
            self.everything
        )

    def split(self, term: Term) -> list[Term]:
        """Put the words of a `snake_case` name in its place. Any other term gives none."""
        typed = self.named(term.covers)[0] if term.covers.bit_count() == 1 else ""
        if term.is_quoted or not _SNAKE_CASE.fullmatch(typed):
            return []
        words, first = term.spellings[0].tokens, len(self.words)
        self.words += words
        parts = [Term([Phrase([word], False)], 1 << at) for at, word in enumerate(words, first)]
        self.everything = self.everything & ~term.covers | _union(part.covers for part in parts)
        return parts

    @property
    def bits(self) -> list[int]:
        """One for each word that a full match has."""
        return [1 << at for at in range(len(self.words)) if self.everything >> at & 1]

    def size(self, covered: int) -> float:
        """How many words these bits stand for. Two Chinese characters make about one."""
        return sum(
            0.5 if is_unspaced(word[0]) and len(word) == 1 else 1
            for at, word in enumerate(self.words)
            if covered >> at & 1
        )

    def named(self, covered: int) -> tuple[str, ...]:
        """The words that these bits stand for, as they were typed."""
        names: list[str] = []
        for at, word in enumerate(self.words):
            if covered >> at & 1:
                is_joined = at in self._joined_to_previous and covered >> (at - 1) & 1
                names.append(names.pop() + word if is_joined else word)
        return tuple(names)

    def _add(self, typed: str, term: Term) -> None:
        """As the query's next word, unless it is empty or a repeat."""
        tokens = term.spellings[0].tokens
        if tokens and all(other.spellings[0].tokens != tokens for other in self.terms):
            self.terms.append(replace(term, covers=1 << len(self.words)))
            self.words.append(typed)

    def _add_word(self, typed: str, goes_on: bool, *, may_correct: bool) -> None:
        plain = _PLAIN_WORD.fullmatch(typed)
        word = plain[1] if plain else typed
        tokens = tokens_of(word)[:MOST_PHRASE_TOKENS]
        is_hash = len(tokens) == 1 and _HASH.fullmatch(tokens[0]) is not None
        spellings = [Phrase(tokens, goes_on or is_hash)]
        # An input method may be left in full-width mode, where it types `ｔｏｋｅｎ`.
        narrow = tokens_of(unicodedata.normalize("NFKC", word))[:MOST_PHRASE_TOKENS]
        if narrow not in (tokens, []):
            spellings.append(Phrase(narrow, goes_on))
        if is_hash and len(tokens[0]) >= _WHOLE_HASH_CHARS:  # git prints only its start
            spellings += (Phrase([tokens[0][:size]], False) for size in _ABBREVIATED_HASH_CHARS)
        if len(tokens) == 1 and plain and word[1:] == word[1:].lower():
            may_correct = may_correct and not is_hash
            self._add(word, Term(spellings, plain_word=tokens[0], may_be_mistyped=may_correct))
            return
        # `userName`, `user_name` and `user-name` are all the same to someone who half remembers.
        if word.isascii() and not is_hash:
            apart, closed_up = words_of(word)[:MOST_PHRASE_TOKENS], ["".join(tokens)]
            spellings += (
                Phrase(one, goes_on) for one in (apart, closed_up) if one not in (tokens, [])
            )
        self._add(word, Term(spellings))

    def _add_unspaced(self, run: str) -> None:
        """Where its words end is not known, so each two neighbours are tried as one."""
        run = run[:_MOST_TERMS]
        content = re.sub(_CHINESE_FUNCTION_WORDS, lambda found: " " * len(found[0]), run)
        bits = []  # for each character: its word's bit, or 0 in a function word
        for at, character in enumerate(content if len(content.replace(" ", "")) > 1 else run):
            bits.append(0 if character == " " else 1 << len(self.words))
            if bits[-1]:
                if at and bits[-2]:
                    self._joined_to_previous.add(len(self.words))
                self.words.append(character)
        for character, before, bit, after in zip(
            run, [0, *bits], bits, [*bits[1:], 0], strict=False
        ):
            if bit and not (before or after):
                self.terms.append(Term([Phrase([character], False)], bit))
        for pair, (first, second) in zip(pairwise(run), pairwise(bits), strict=True):
            if first and second:
                self.terms.append(Term([Phrase(list(pair), False)], first | second))


def _verbatim(query: str, *, has_function_word: bool) -> str:
    text = query.rstrip(_SENTENCE_ENDS).strip(_QUOTES)
    has_punctuation = " " in fold_tokens(text.replace(" ", ""))
    # Keywords are seldom typed like `Permission denied` or `command not found`.
    is_message = " " in text and (text[0].isupper() or has_function_word)
    return fold_case(text) if has_punctuation or is_message else ""


def _is_function_word(piece: str) -> bool:
    plain = _PLAIN_WORD.fullmatch(piece)
    is_negation = piece.rstrip(",.?!").endswith(("n't", "n’t"))
    return is_negation or (plain is not None and plain[1].lower() in FUNCTION_WORDS)


def _union(bits: Iterator[int]) -> int:
    union = 0
    for one in bits:
        union |= one
    return union
