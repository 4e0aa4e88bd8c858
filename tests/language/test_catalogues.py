"""The catalogues hold what the source says."""

from gettext import GNUTranslations
from io import BytesIO

import pytest
from babel.messages import Catalog

from tools.translations import catalogues
from tools.translations.messages import extract

HOW = "run `python -m tools.translations`"


def messages_in(compiled):
    """Without the header, which names the version of Babel."""
    return GNUTranslations(BytesIO(compiled))._catalog | {"": ""}


@pytest.fixture(scope="module")
def extracted():
    return extract()


def test_every_message_is_a_literal(extracted):
    template, faults = extracted
    assert len(template) > 1000
    assert faults == []


@pytest.mark.parametrize("language", catalogues.TRANSLATED)
def test_translations_keep_their_values_and_are_compiled(language):
    catalogue = catalogues.read(language)
    assert catalogues.mismatched(catalogue) == []
    on_disk = catalogues.compiled_path(language).read_bytes()
    assert messages_in(on_disk) == messages_in(catalogues.compiled(catalogue)), HOW


@pytest.mark.parametrize("language", catalogues.TRANSLATED)
def test_every_message_is_translated(extracted, language):
    catalogue = catalogues.read(language)
    catalogues.update(catalogue, extracted[0])
    assert [message.id for message in catalogues.untranslated(catalogue)] == [], HOW


def test_the_checks_find_faults(tmp_path):
    source = 'tr(f"{a}"); tr(text); x = f"{tr(\'Inside\')}"; tr_count("Inside", "Insides", 2)'
    (tmp_path / "screen.py").write_text(source)
    template, faults = extract(tmp_path)
    assert "Inside" in template
    assert len(faults) == 3

    catalogue = Catalog()
    translations = {"{a}!": "{b}！", "{n:,}": "{n}", "%(x)s": "x", "{c}.": "{c", "{d}": "{d}。"}
    for english, chinese in {**translations, "New": ""}.items():
        catalogue.add(english, chinese)
    assert [message.id for message in catalogues.mismatched(catalogue)] == [*translations][:-1]
    assert [message.id for message in catalogues.untranslated(catalogue)] == ["New"]
