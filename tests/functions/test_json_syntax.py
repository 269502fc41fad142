"""Damages JSON documents at random, and compares what Quern accepts and reads with Python's parser."""

import json
import random

_DOCUMENTS = [
    '{"a": [1, -2.50, 3e+2, true, false, null], "a rather long key, this": {"é": "x\\"\\\\\\n\\u00e9\\ud83d\\ude00"}}',
    '[[],{},"a string of more than sixteen bytes",0.0000001,-0,{"a":{"b":[1.0,"\\/"]}}]',
    '{"b":1,"a":"\\t","c":[0]}',
    "12",
]
_PIECES = [*'{}[],:"\\ \n\t0123456789-+.eEutx', "é", "null", "\\ud800", "\x01", "\x7f"]


def _damaged(generator):
    text = generator.choice(_DOCUMENTS)
    for _ in range(generator.randrange(3)):
        place = generator.randrange(len(text) + 1)
        text = text[:place] + generator.choice(["", *_PIECES]) + text[place + generator.randrange(3) :]
    return text


def _parse(text):
    """A list of the value, in which an object is a tuple of its members; an empty list if the text is malformed."""
    try:
        value = json.loads(text, object_pairs_hook=tuple)
        json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair is no character.
    except ValueError:
        return []
    return [value]


def test_damaged_documents_are_read_as_python_reads_them(quern):
    generator = random.Random(1)
    texts = [_damaged(generator) for _ in range(5000)]
    values = ", ".join(f"({number}, decode(unhex('{text.encode().hex()}')))" for number, text in enumerate(texts))
    rows = quern.rows(f"SELECT TRY(json(t)), TRY_CAST(t AS JSON) -> 'a' FROM (VALUES {values}) v(n, t) ORDER BY n")
    assert 1000 < sum(whole is not None for whole, _ in rows) < 4000
    for text, (whole, member) in zip(texts, rows, strict=True):
        expected = _parse(text)
        assert (whole is not None) == bool(expected), text
        assert _parse(whole or "") == expected, text
        members = expected[0] if expected and isinstance(expected[0], tuple) else ()
        assert _parse(member or "") == [value for key, value in members if key == "a"][:1], text
