import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrify.errors import TooLargeError
from vitrify.tables import documents, json_size
from vitrify.tables.json_size import JsonLimits, excess
from vitrify.tables.source import Source

TEXT = st.text('"\\,[]{}é', max_size=5)
DOCUMENTS = st.recursive(TEXT | st.none(), lambda own: st.lists(own) | st.dictionaries(TEXT, own))


def containers(value):
    if isinstance(value, list | dict):
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from containers(part)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(DOCUMENTS)
def test_the_counts_are_exact_whatever_strings_hold(value):
    text, found = json.dumps([value, 0], ensure_ascii=False).encode(), [*containers([value, 0])]
    widest = [max([1, *(len(own) for own in found if type(own) is kind)]) for kind in (list, dict)]
    exact = JsonLimits(*widest, len(found), len(text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_size, "_BLOCK_BYTES", 7)
        assert excess(text, exact) is None
        assert "items" in excess(text, exact._replace(array_items=widest[0] - 1))
        assert "arrays and" in excess(text, exact._replace(arrays_and_objects=len(found) - 1))
        if widest[1] > 1:
            assert "fields" in excess(text, exact._replace(object_fields=widest[1] - 1))


def test_a_file_is_counted_before_it_is_parsed(tmp_path):
    (path := tmp_path / "feeds.json").write_text('{"feeds": [' + "0," * 1_000_001 + "unparsed")
    with pytest.raises(TooLargeError, match="1,000,000 items"):
        documents.open_document(Source(path))
