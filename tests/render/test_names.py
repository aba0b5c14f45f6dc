"""The short forms of names."""

from hypothesis import given
from hypothesis import strategies as st

from footprint.render.names import ShortNames, clipped_apart

SHAPES = "tflite::ConvParams const&, tflite::RuntimeShape const&"


def test_a_name_that_is_alone_loses_its_arguments_and_on_a_tile_its_scopes():
    name = f"tflite::reference_ops::Conv({SHAPES}, float const*)"
    names = ShortNames([name, "main", "Radio::send(int)"])
    assert names.in_table(name) == "tflite::reference_ops::Conv(…)"
    assert [names.on_tile(each) for each in (name, "main", "Radio::send(int)")] == [
        "Conv(…)",
        "main",
        "send(int)",
    ]


def test_names_keep_the_words_at_which_they_differ():
    overloads = [f"ops::Conv({SHAPES}, {each} const*, {SHAPES})" for each in ("float", "signed char")]
    methods = ["net::Radio::send(int)", "net::Uart::send(int)"]
    operators = [f"Stream::operator<<({SHAPES})", f"Stream::operator()({SHAPES})"]
    names = ShortNames(overloads + methods + operators)
    assert list(map(names.on_tile, overloads)) == ["Conv(…float const*…)", "Conv(…signed char const*…)"]
    assert list(map(names.on_tile, methods)) == ["Radio::send(int)", "Uart::send(int)"]
    assert list(map(names.in_table, operators)) == ["Stream::operator<<(…)", "Stream::operator()(…)"]


def test_an_argument_keeps_what_it_is_an_argument_of():
    methods = [f"Ring<{each}, 8>::at(int)" for each in ("int", "short")]
    assert list(map(ShortNames(methods).on_tile, methods)) == ["Ring<int…at(int)", "Ring<short…at(int)"]


def test_names_that_would_be_cut_alike_keep_what_differs():
    overloads = [f"ops::Conv({SHAPES}, {each} const*)" for each in ("float", "short")]
    plain = [f"a_very_long_name_from_a_code_generator_{number}" for number in (1, 2)]
    assert list(clipped_apart([*overloads, *plain, f"ops::Pool({SHAPES})"], 24).values()) == [
        "Conv(…float const*)",
        "Conv(…short const*)",
        "a_very_long…_generator_1",
        "a_very_long…_generator_2",
        "ops::Pool(tflite::ConvP…",
    ]


WORDS = [
    "a",
    "a_rather_long_name_of_a_type",
    "::",
    "(",
    ")",
    "<",
    ">",
    ", ",
    "operator<",
    "(anonymous namespace)",
]


@given(st.sets(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map("".join), max_size=40))
def test_no_two_names_read_alike(given_names):
    names = ShortNames(given_names)
    for shorten in (names.in_table, names.on_tile):
        assert len({shorten(name) for name in given_names}) == len(given_names)
