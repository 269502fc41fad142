"""Functions with a quick path for usual values agree with DuckDB on both sides of where that path ends."""

import pytest

# `w` has from 1 to 63 bits and either sign. A tenth of each column is NULL.
TABLE = """
SET TimeZone = 'Europe/Helsinki';
CREATE TABLE t AS
SELECT i, w, w % 1000000000000000000 AS short, lag(w, 7) OVER (ORDER BY i) AS other,
       make_timestamp(w % 9000000000000000) AS stamp,
       make_timestamp(-2000000000000000 + i * 2200000000000 + w % 1000) AS spread,
       CASE WHEN i % 10 > 0 THEN left(md5(i::VARCHAR) || mark || i, i % 43) END AS text
FROM (SELECT i, ['/é', 'é' || chr(13) || chr(10), 'e' || chr(769), '\\'][i % 4 + 1] AS mark,
             (md5_number_lower(i::VARCHAR) >> (i % 63 + 1)::UBIGINT)::BIGINT AS bits,
             CASE WHEN i % 10 <> 3 THEN bits * (1 - i % 2 * 2) END AS w
      FROM range(3000) r(i));
"""
DECIMAL = "(short::DECIMAL(18, 0) * 0.001)"
# Letters of each size, some of which change it with their case.
MIXED = "translate(repeat(text, i % 5), 'abcde12', ['äЖ荒😀Ⓐⓑq', 'ıİⱥ𐐀ẞȺq', 'Éж野Q𐐨qq'][i % 3 + 1])"
NUMBER = "(['', ' ', '0', '', ''][i % 5 + 1] || w // (i % 7 + 1) || ['', '.', '.5', '.0625', 'e1', ''][i % 6 + 1])"
DOCUMENT = (
    """json_object('a', repeat(text, i % 3) || '"}', 'b', json_object(coalesce(text, '') || ':', [w], """
    """'c', [json_object('z', text)], 'd', text), 'z', i)"""
)
EXPRESSIONS = [
    *(
        f"{name}({DECIMAL}::DECIMAL({digits}, 3))"
        for name in ("round", "floor", "ceil", "trunc")
        for digits in (18, 30)
    ),
    f"{DECIMAL}::DECIMAL(18, 1)",
    "TRY_CAST(w AS INTEGER)",
    "w::FLOAT::DOUBLE",
    "w::HUGEINT::DOUBLE",
    "(w % 1000000 / 1000)::FLOAT",
    "(w / 7) % (other / 3 + 0.1)",
    "gcd(w, other)",
    "gcd(w::HUGEINT * 1024, other::HUGEINT * 96)",
    "hex(w) || bin(w) || hex(text) || bin(text)",
    "unhex(hex(w)) || unbin(bin(w))",
    "to_base64(encode(text)) || decode(from_base64(to_base64(encode(text))))",
    "md5(text)::UUID::VARCHAR::UUID",
    "encode(text)",
    "[text[:i % 41] || chr(i::INTEGER % 95 + 32) || 'x']::VARCHAR || [spread]::VARCHAR || [spread::DATE]::VARCHAR",
    "[text, text[:5]]::VARCHAR::VARCHAR[]",
    "[length_grapheme(text)::VARCHAR, left_grapheme(text, 34), right_grapheme(text, 4)]",
    "[parse_filename(text), parse_dirname(text), parse_dirpath(text)] || parse_path(text)",
    *(
        f"round({name}(repeat(replace(text, 'é', ''), i % 7), repeat(md5(w::VARCHAR), i % 5) || 'a'), 9)"
        for name in ("levenshtein", "jaro_similarity")
    ),
    "[text GLOB '*[0-4]?[!a-c]*', text GLOB '[]a]*[7]', text LIKE '%1', text < md5(w::VARCHAR), text > text[:6]]",
    "[text ILIKE 'A%', substr(text, 33) ILIKE '/É%', regexp_matches(text, 'ab|(?:1|é)2|f?0[0-3]')]",
    "[text ILIKE '%A_1%', text ILIKE '__F%', text ILIKE '%_e__', hex(text) ILIKE '%a9%', hex(text) LIKE '%_3_6%']",
    f"[{MIXED} GLOB '*[ä-Ж]?*[0-9]', {MIXED} GLOB '[!荒]*[😀5]*', text GLOB '*[0-4]*' || repeat('*', 70) || '[a-c]']",
    f"[upper({MIXED}), lower({MIXED}), reverse({MIXED}), substring({MIXED}, i % 70 + 1, i % 19)]",
    f"[length_grapheme({MIXED})::VARCHAR, left_grapheme({MIXED}, i % 90), split_part({MIXED}, '3', i % 4)]",
    f"url_encode({MIXED}) || regexp_escape({MIXED} || chr(i::INTEGER % 127 + 1)) || encode({MIXED})::VARCHAR",
    *(f"TRY_CAST({NUMBER} AS {to})" for to in ("BIGINT", "SMALLINT", "UINTEGER", "DOUBLE", "DECIMAL(12, 2)")),
    "(CASE WHEN w IS NOT NULL THEN ['low', 'a longer label'][i % 2 + 1] END)::ENUM('low', 'a longer label')",
    *(
        f"try_strptime(strftime(spread, '{names} %d %Y %I%p'), '{read} %d %Y %I%p')"
        for names, read in (("%b %a", "%b %a"), ("%B %A", "%B %A"), ("%bx %a", "%b %a"), ("%a %b", "%b %a"))
    ),
    "[nullif(w % 10, 0), CASE WHEN w // 3 > i THEN w // 3 ELSE i END]",
    "try_strptime(replace(strftime(spread, '%Y%d/%m %H:%M:%S'), '3', (i % 10)::VARCHAR), '%Y%d/%m %H:%M:%S')",
    "to_base(abs(w), i::INTEGER % 35 + 2)",
    "[w::HUGEINT * 1000000007 + other, w::HUGEINT * 1000000007 * (other % 100000)]",
    "jaccard(left(text, 32) || 'a', 'abc/123')",
    f"json_pretty({DOCUMENT}) || json(json_pretty(json_array({DOCUMENT}, repeat(text, 30), [[], [w / 64]])))",
    "[first(w) OVER (ORDER BY i ROWS 70 PRECEDING), last(w) OVER (ORDER BY i ROWS 70 PRECEDING EXCLUDE CURRENT ROW)]",
    "[mad(w % 1000) OVER (ORDER BY i ROWS 9 PRECEDING), median(w % 1000) OVER (ORDER BY i ROWS 15 PRECEDING)]",
    *(
        f"[w {test} (SELECT {member} FROM t WHERE i < 40), i {test} (SELECT i / 2 FROM t WHERE i BETWEEN 9 AND {last})]"
        for test, member, last in (
            ("< ANY", "w % 99", 0),
            (">= ANY", "i", 99),
            ("> ALL", "w % 9", 99),
            ("<= ALL", "NULL::INT", 0),
        )
    ),
    "[replace(text, 'a', ''), replace(text, '1', 'é-')]",
    "list_position(list_transform(range(i % 150), lambda k: nullif((k * 7 + i) % 97, 5)), 3)",
    "time_bucket(INTERVAL 5 MONTH, spread)::VARCHAR || date_sub('day', spread, stamp)",
    "strftime(spread, '%Y%j %-d.%m %T.%f')",
    f"json_extract({DOCUMENT}, ['$.a', '$.b.c', '$.b.c[0]', '$.b.none', '$.z.a', '$.z'])",
    f"json_extract_string({DOCUMENT}, ['$.a', '$.b.d', '$.z'])",
    f"json_keys({DOCUMENT}, 'b') || [json_type({DOCUMENT}, '$.b.c'), json_exists({DOCUMENT}, 'z')::VARCHAR]",
    f"json_extract(json_pretty({DOCUMENT})::JSON, ['$.a', '$.b.c', '$.z'])",
    """json_array(7, w, 'a"b', NULL, [1.5], text) || json_object('k', DATE '2024-03-05', i::VARCHAR, true)""",
    "to_json([w / 64, w % 1000 / 100000]) || to_json(text)",
    *(f"{part}(stamp)" for part in ("hour", "minute", "second", "millisecond", "dayofyear", "epoch")),
    *(f"{part}(to_microseconds(w))" for part in ("hour", "minute", "microsecond")),
    *(f"stamp::{unit}" for unit in ("TIME", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS::DATE", "DATE::TIMESTAMP_NS")),
    *(
        f"spread::VARCHAR::{unit}"
        for unit in ("TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ::VARCHAR::TIMESTAMPTZ::TIMESTAMP")
    ),
    "TRY_CAST(replace(spread::DATE::VARCHAR, '1', (i % 10)::VARCHAR) AS DATE)",
    "(to_days((w % 1000)::INTEGER) + to_microseconds(w % 100000000000))::VARCHAR::INTERVAL",
    *(
        f"timezone('{zone}', {time})::TIMESTAMP"
        for zone in ("America/New_York", "Australia/Lord_Howe", "Asia/Tokyo")
        for time in ("spread + INTERVAL 65 YEAR", "timezone('UTC', spread + INTERVAL 65 YEAR)")
    ),
]


@pytest.mark.parametrize("first", range(0, len(EXPRESSIONS), 12))
def test_values_agree(quern, duck, first):
    duck.execute(TABLE)
    expressions = EXPRESSIONS[first : first + 12]
    query = f"SELECT {', '.join(f'({each})::VARCHAR' for each in expressions)} FROM t ORDER BY i"
    expected, actual = (zip(*rows, strict=True) for rows in (duck.rows(query), quern.rows(TABLE + query)))
    pairs = (zip(theirs, ours, strict=True) for theirs, ours in zip(expected, actual, strict=True))
    differences = (next((pair for pair in column if pair[0] != pair[1]), None) for column in pairs)
    found = {expression: pair for expression, pair in zip(expressions, differences, strict=True) if pair}
    assert not found, str(found)
