"""Values at the edges of each type, and calls to make on every combination of them.

In a call, `{name}` stands for each value of that pool in turn, and NULL. Text after ` -- ` limits the combinations to
those on which Quern is meant to agree with DuckDB; there `a`, `b` and `c` are the values in their order in the call.
"""


def _texts(*values: str) -> list[str]:
    return ["'" + value.replace("'", "''") + "'" for value in values]


POOLS: dict[str, tuple[str, list[str]]] = {
    "text": (
        "VARCHAR",
        _texts("", "a", " a b ", "hello", "Hello, wide World", "héllo wörld ÀÉÎ straße", "aaaa", "a,b,,c", "ab", "ba")
        + _texts("日本語のテキスト", "e\u0301🇫🇮👩‍👩‍👧x", "\u00a0x\u2003", "it's 100%", "the quick brown fox, " * 5),
    ),
    "ascii": (
        "VARCHAR",
        _texts("", "a", "ab", "ba", "ca", "abc", "martha", "marhta", "a cat", "an act", "xy" * 40, "yx" * 35),
    ),
    "piece": ("VARCHAR", _texts("", "a", "aa", ",", " ", "l", "ö", "lo", "本語", "a,b,,c,d", "ab ")),
    "pattern": (
        "VARCHAR",
        _texts(
            "", "a", "a*", "l+o", r"(\w)(\w)?", "^h", r"\s", "o$", "a|b", "wide W", "wi?de", "ö.l", "(?i)HEL", "[],]"
        )
        + _texts("a{2}", r"100\%", "(l)(x)?o", r"\bw", "q(ui|x)ck", r"\x61a", "[[:alpha:]]b", "ll{0,1}o", r"\Qa,\Eb"),
    ),
    "glob": ("VARCHAR", _texts("", "*", "a*", "*a", "h?llo", "*o*o*", "[a-c]*", "[!a]*", "a[", r"\a", "*[]]", "a**a")),
    "path": ("VARCHAR", _texts("", "/", "a", "/a", "a/", "a/b.c.d", "/a//b/", r"c:\x\y.z", "a/.b", "./a", "é/ü.txt")),
    "digits": (
        "VARCHAR",
        _texts("", "0", "101", "fF", "abc", "zz", "YQ==", "YWI=", "YWJj", "Y Q=", "%41%c3%a9", "%ff", "%4"),
    ),
    "blob": ("BLOB", _texts("", "a", r"\x00\xFF", r"\xC3\xA9", *("x" * size for size in (55, 56, 63, 64, 65, 200)))),
    "small": ("INTEGER", ["-100", "-7", "-2", "-1", "0", "1", "2", "3", "5", "13", "40"]),
    "int": ("INTEGER", ["-2147483648", "-155", "-25", "-1", "0", "1", "15", "25", "1234", "2147483647"]),
    "bigint": (
        "BIGINT",
        ["-9223372036854775807", "-1500", "-1", "0", "1", "6", "1023", "1536", "10000000000", "9223372036854775807"],
    ),
    "real": (
        "DOUBLE",
        _texts(
            "-inf",
            "-1e300",
            "-2.5",
            "-0.5",
            "-0.0",
            "0",
            "1e-9",
            "0.5",
            "1",
            "1.005",
            "2.5",
            "1234.5678",
            "1e15",
            "inf",
            "nan",
        ),
    ),
    "decimal": (
        "DECIMAL(9,3)",
        ["-999999.999", "-2.5", "-0.005", "0", "0.5", "1.005", "2.5", "3.5", "150", "999999.999"],
    ),
    "wide": ("DECIMAL(38,10)", ["-" + "9" * 28 + ".5", "-2.5", "0", "0.0000000005", "12345678901234567890.125"]),
    "date": (
        "DATE",
        _texts("-infinity", "0044-03-15 (BC)", "0001-01-01", "1900-03-01", "1969-12-31", "2000-01-01", "2020-12-31")
        + _texts("2021-01-03", "2024-01-31", "2024-02-29", "2024-12-30", "12345-06-07", "infinity"),
    ),
    "stamp": (
        "TIMESTAMP",
        _texts(
            "-infinity",
            "0044-03-15 (BC) 12:00:00",
            "1969-12-31 23:59:59.999",
            "1970-01-01",
            "2000-01-01 00:00:00.000001",
        )
        + _texts(
            "2023-01-31 12:30:45.5", "2024-02-29 11:00:00", "2024-03-31 03:20:00", "2024-10-27 03:20:00", "infinity"
        ),
    ),
    "instant": (
        "TIMESTAMPTZ",
        _texts("1969-12-31 23:59:59.5+00", "2024-03-30 22:30:00+00", "2024-03-31 01:00:00+00", "2024-07-01 12:00:00+00")
        + _texts("2024-10-27 01:30:00+00", "2024-12-31 22:00:00+00", "2100-07-01 21:00:00+00", "infinity"),
    ),
    "time": ("TIME", _texts("00:00:00", "01:59:59.999999", "12:30:15.25", "24:00:00")),
    "interval": (
        "INTERVAL",
        _texts("0 days", "14 months 3 days 25 hours", "-5 months -1.5 seconds", "250 years", "45 days 61.5 seconds"),
    ),
    "width": ("INTERVAL", _texts("15 minutes", "5 hours", "1 day", "1 week", "1 month", "5 months", "2 years")),
    "unit": (
        "VARCHAR",
        _texts(
            "millennium",
            "century",
            "decade",
            "YEAR",
            "isoyear",
            "quarter",
            "mons",
            "week",
            "day",
            "hour",
            "min",
            "s",
            "ms",
            "us",
        ),
    ),
    "zone": ("VARCHAR", _texts("UTC", "Europe/Helsinki", "America/St_Johns", "Asia/Kolkata", "Australia/Lord_Howe")),
    "ints": (
        "INTEGER[]",
        ["[]", "[NULL]", "[1]", "[3, 1, 2]", "[2, NULL, 2, -1, 0]", "range(40, 0, -1)", "[1, 2, 3, 4, 5]"],
    ),
    "reals": (
        "DOUBLE[]",
        ["[]", "[1.5, -2]", "[0, 0]", "['nan', 'inf', '-inf', '1', NULL]", "range(20)", "range(20, 40)"],
    ),
    "point": ("DOUBLE[]", ["[]", "[1.5, -2]", "[0, 0]", "range(20)", "range(20, 40)"]),
    "texts": (
        "VARCHAR[]",
        [
            "[]",
            "[NULL]",
            "['a']",
            "['b', '', NULL, 'a', 'b']",
            "['a long text, number 2', 'a long text, number 1', 'é']",
        ],
    ),
    "lists": ("INTEGER[][]", ["[]", "[NULL]", "[[]]", "[[2], [1, NULL], NULL, [1], [2]]", "[[3, 1, 2]]"]),
    "map": ("MAP(VARCHAR, INTEGER)", ["MAP {}", "MAP {'a': 1}", "MAP {'aa': NULL, 'a': 2, 'l': 3}"]),
    "struct": (
        "STRUCT(x INTEGER, y VARCHAR)",
        ["{'x': 1, 'y': 'a'}", "{'x': NULL, 'y': NULL}", "{'x': 1, 'y': 'a rather long text'}"],
    ),
    "json": (
        "VARCHAR",
        _texts(
            "null",
            "1",
            "-1.50",
            '"é\\n\\u00e9"',
            "true",
            "[]",
            "{}",
            '[1, [2, {"a": 3}], "x", null]',
            '{"a":1,"b":"x"}',
        )
        + _texts(
            '{"a": {"a": [1e2, 12345678901234567890123], "b": null}, "b.c": false, "0": 0}',
            "",
            "[1",
            '{"a" 1}',
            "1 2",
            "01",
        ),
    ),
    "route": (
        "VARCHAR",
        _texts("$", "a", "b.c", "$.a", "$.a.a[1]", "$[1][#-1].a", '$."b.c"', "/a/b", "/1/0", "/0", "$[9]", "x"),
    ),
}

_DATE_PARTS = "year quarter month week day dayofweek isodow dayofyear isoyear yearweek decade century millennium era"
_TIME_PARTS = "hour minute second millisecond microsecond epoch"
_FORMAT = "%a %A %b %B %d %-d %f %g %H %I %j %-j %m %M %n %p %S %u %U %V %w %W %y %Y %z %Z %% %c"
_NO_QUARTERS_BC = " -- a <> 'quarter' OR least(b, c) >= DATE '0001-01-01'"
_REAL_FUNCTIONS = (
    "abs sign signbit isnan isinf isfinite sqrt cbrt exp ln log log2 log10 gamma lgamma even sin cos tan cot asin acos "
    "atan sinh cosh tanh asinh acosh atanh degrees radians round trunc floor ceil"
)


def _each(names: str, *arguments: str) -> list[str]:
    return [f"{name}({each}" for name in names.split() for each in arguments]


CALLS: dict[str, list[str]] = {
    "numbers": [
        *_each(_REAL_FUNCTIONS, "{real})"),
        *_each("pow atan2 nextafter fdiv fmod log greatest least nullif", "{real}, {real})"),
        *_each("abs sign round trunc floor ceil", "{int})", "{decimal})", "{wide})"),
        *_each("round trunc round_even", "{real}, {small})", "{int}, {small})", "{bigint}, {small})"),
        *_each(
            "round trunc round_even", "{decimal}, 2)", "{decimal}, -2)", "{decimal}, 7)", "{wide}, 9)", "{wide}, -3)"
        ),
        *_each("gcd lcm", "{bigint}, {int})"),
        *_each("bit_count hex bin format_bytes formatreadabledecimalsize", "{bigint})"),
        "factorial({small})",
        "binom({small}, {small})",
        "to_base({bigint}, {small})",
        "greatest({int}, {decimal}, {small})",
        *_each("greatest least", "{text}, {piece})", "{ints}, {ints})", "{interval}, {interval})", "{date}, {stamp})"),
    ],
    "text": [
        *_each(
            "length strlen bit_length length_grapheme upper lower reverse trim ltrim rtrim strip_accents", "{text})"
        ),
        *_each(
            "nfc_normalize ascii unicode md5 sha1 sha256 md5_number hex bin url_encode encode regexp_escape", "{text})"
        ),
        *_each("md5 sha1 sha256 hex to_base64 decode octet_length", "{blob})"),
        *_each("unhex unbin from_base64 url_decode", "{digits})"),
        *_each("substr left right left_grapheme right_grapheme repeat array_extract", "{text}, {small})"),
        *_each("substr array_slice", "{text}, {small}, {small})", "{ascii}, {small}, {small})"),
        "substring_grapheme({text}, {small}, {small})",
        *_each("trim ltrim rtrim instr string_split concat", "{text}, {piece})"),
        *_each("replace translate concat_ws", "{text}, {piece}, {piece})"),
        *_each("lpad rpad", "{text}, {small}, {piece})", "{ascii}, {small}, {ascii})"),
        "split_part({text}, {piece}, {small})",
        "overlay({text} PLACING 'é!' FROM {small} FOR {small})",
        "chr({int})",
        "{ascii} GLOB {glob}",
        *_each("parse_filename parse_dirname parse_dirpath parse_path", "{path})", "{path}, 'forward_slash')"),
        "parse_filename({path}, true)",
        "hamming({ascii}, {ascii}) -- a <> ''",
        *_each("levenshtein damerau_levenshtein jaccard jaro_similarity jaro_winkler_similarity", "{ascii}, {ascii})"),
        "levenshtein({text}, {text})",
        "printf('%d|%5d|%-5d|%05d|%+d|%x|%#o|%,d', {bigint}, a, a, a, a, a, a, a)",
        "printf('%f|%.2f|%10.3e|%g|%+08.1f|%,.1f', {real}, a, a, a, a, a) -- abs(a) < 1e20",
        "printf('%s|%8s|%-8s|%.3s|', {piece}, a, a, a)",
        "format('{{}}|{{:>9}}|{{:*^9}}|{{:+d}}|{{:,}}|{{:#x}}|{{:08b}}', {int}, a, a, a, a, a, a)",
        "format('{{}}|{{:.2f}}|{{:e}}|{{:10.3f}}|{{:,.2f}}', {real}, a, a, a, a) -- abs(a) < 1e20",
        "format('{{1}} {{0}} {{2:6}}|', {date}, {decimal}, 'é')",
        "bar({small}, 0, 20, {small})",
    ],
    "regular_expressions": [
        *_each("regexp_matches regexp_full_match regexp_extract_all string_split_regex", "{text}, {pattern})"),
        *_each("regexp_matches", "{text}, {pattern}, 'i')", "{text}, {pattern}, 'l')"),
        *_each("regexp_extract regexp_extract_all", "{text}, {pattern}, 0)", "{text}, {pattern}, 2)"),
        *_each(
            "regexp_replace",
            r"{text}, {pattern}, '<\0>')",
            r"{text}, {pattern}, '\\-', 'g')",
            r"{text}, '(\w)(o)', '\2\1', 'gi')",
        ),
        r"regexp_extract({text}, '(\w+) (x)?', ['first', 'second'])",
    ],
    "time": [
        *_each(
            f"{_DATE_PARTS} {_TIME_PARTS} julian dayname monthname last_day isfinite isinf",
            "{date})",
            "{stamp})",
            "{instant})",
        ),
        *_each(_TIME_PARTS, "{time})", "{interval})"),
        *_each("year quarter month day decade century normalized_interval epoch_ms epoch_us", "{interval})"),
        *_each("timezone timezone_hour timezone_minute epoch_us", "{instant})"),
        *_each("epoch_ms epoch_us epoch_ns", "{stamp})", "{date})"),
        *_each("epoch_ms make_timestamp make_timestamp_ms to_hours to_microseconds", "{bigint})"),
        *_each("to_days to_weeks to_months to_years to_centuries", "{int})"),
        *_each("to_seconds to_milliseconds to_timestamp", "{real})"),
        *_each("date_part date_trunc", "{unit}, {date})", "{unit}, {stamp})", "{unit}, {instant})"),
        "date_trunc({unit}, {interval})",
        # DuckDB miscounts quarters BC, and in a zone counts whole days back from the later time.
        *_each(
            "date_diff",
            "{unit}, {date}, {date})" + _NO_QUARTERS_BC,
            "{unit}, {stamp}, {stamp})" + _NO_QUARTERS_BC,
            "{unit}, {instant}, {instant})",
        ),
        *_each(
            "date_sub",
            "{unit}, {date}, {date})",
            "{unit}, {stamp}, {stamp})",
            "{unit}, {instant}, {instant}) -- a <> 'isoyear' AND b <= c",
        ),
        *_each("age", "{stamp}, {stamp})", "{instant}, {instant}) -- isfinite(a) AND isfinite(b)"),
        *_each(
            "time_bucket", "{width}, {date})", "{width}, {stamp})", "{width}, {instant})", "{width}, {instant}, {zone})"
        ),
        *_each(
            "time_bucket", "{width}, {stamp}, INTERVAL 2 HOUR)", "{width}, {stamp}, TIMESTAMP '2023-02-15 01:00:00')"
        ),
        *_each("timezone", "{zone}, {stamp})", "{zone}, {instant})"),
        "make_date({small})",
        "make_date({int}, {small}, {small})",
        "make_time({small}, {small}, {real})",
        *_each("strftime", f"{{date}}, '{_FORMAT}')", f"{{stamp}}, '{_FORMAT}')", f"{{instant}}, '{_FORMAT}')"),
        "strptime(strftime({stamp}, '%d %b %Y %I:%M:%S.%f %p'), '%d %b %Y %I:%M:%S.%f %p')",
        "strptime(strftime({date}, '%G %V %u'), '%G %V %u')",
        "strptime(strftime({date}, '%Y %U %w'), '%Y %U %w')",
        "try_strptime(strftime({instant}, '%Y%m%d %H%M%z'), ['%Y', '%Y%m%d %H%M%z'])",
        "generate_series({instant}, a + INTERVAL 2 DAY, {width}) -- b > INTERVAL 1 HOUR",
    ],
    "nested": [
        *_each(
            "len list_reverse list_sort list_reverse_sort list_grade_up list_unique array_pop_front array_pop_back",
            "{ints})",
            "{texts})",
            "{lists})",
            "{reals})",
        ),
        *_each(
            "list_sum list_avg list_min list_max list_count list_first list_last list_median list_string_agg", "{ints})"
        ),
        *_each("list_min list_max list_any_value", "{texts})"),
        "list_sort(list_distinct({texts}), 'DESC', 'NULLS FIRST')",
        "list_sort({ints}, 'DESC', 'NULLS FIRST')",
        "list_sort(list_distinct({lists}))",
        "list_sort(list_intersect({ints}, {ints}))",
        *_each(
            "list_concat list_has_any list_has_all list_zip",
            "{ints}, {ints})",
            "{texts}, {texts})",
            "{lists}, {lists})",
        ),
        *_each("list_extract list_contains list_position list_append repeat", "{ints}, {small})"),
        *_each("list_contains list_position list_append array_to_string", "{texts}, 'b')"),
        *_each("list_contains list_position list_append", "{lists}, {ints})"),
        *_each("list_dot_product list_distance list_cosine_similarity", "{point}, {point})"),
        "{ints} || {ints}",
        "{ints}[{small}:{small}]",
        "{ints}[{small}:{small}:2]",
        "{ints}[{small}:{small}:-2]",
        "{texts}[{small}:]",
        "[{text}, {piece}, NULL]",
        "[{ints}, {ints}]",
        "flatten({lists})",
        "list_select({texts}, {ints})",
        "list_where({texts}, [x > 1 FOR x IN {ints}])",
        "list_resize({ints}, {small}) -- a IS NOT NULL",
        "list_resize({texts}, {small}, {piece}) -- a IS NOT NULL",
        *_each("range generate_series", "{small})", "{small}, {small}, {small})"),
        "list_transform({ints}, lambda x, i: x * i + {small})",
        "list_transform({lists}, lambda l: list_filter(l, lambda x: x >= len(l) + {small}))",
        "list_filter({texts}, lambda x, i: x > {piece} OR i = 2)",
        "list_reduce({ints}, lambda s, x: s + x * {small}) -- len(a) > 0",
        "list_reduce({ints}, lambda s, x: s / x) -- len(a) > 0",
        "list_reduce({texts}, lambda s, x, i: concat(s, i, x), {piece})",
        "map({texts}, {ints})",
        "map({ints}, a)",
        *_each("map_keys map_values map_entries cardinality", "{map})"),
        *_each("map_extract map_extract_value map_contains", "{map}, {piece})"),
        "map_concat({map}, {map})",
        "map_from_entries(map_entries({map}))",
        "map_contains_value({map}, {small})",
        *_each("struct_keys struct_values to_json", "{struct})"),
        "struct_insert({struct}, z := {ints})",
        "struct_update({struct}, x := {piece})",
        "list_sort([{struct}, {struct}])[1]['y']",
    ],
    "json": [
        *_each("json json_valid json_type json_keys json_array_length json_structure json_strip_nulls", "{json})"),
        *_each(
            "json_extract json_extract_string json_value json_exists json_type json_keys json_array_length",
            "{json}, {route})",
        ),
        *_each(
            "json_extract json_extract_string",
            "{json}, {small})",
            "{json}, '$.*')",
            "{json}, '$[*]')",
            "{json}, ['a', 'b'])",
        ),
        "json_contains({json}, {json})",
        # DuckDB keeps nulls against the RFC.
        "json_merge_patch({json}, {json}) -- b IS NOT NULL AND (a LIKE '{%' OR b NOT LIKE '%: null%')",
        "json_pretty({json}) -- length(a) < 50",
        *_each("to_json", "{text})", "{real})", "{decimal})", "{stamp})", "{lists})", "{map})", "{texts})"),
        "json_object('k', {ints}, 'é', {piece})",
        "json_array({small}, {struct})",
        """from_json({json}, '{{"a": "INTEGER", "b": "VARCHAR"}}') -- a LIKE '{%'""",
        """from_json({json}, '["VARCHAR"]')""",
        """from_json({json}, '"DOUBLE"')""",
    ],
}
