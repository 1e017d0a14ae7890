"""Loading numbers and printing them."""

import decimal
import io
import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fxjit as fx
from tests.support import formats, twin, values

Q = fx.Q16_16


@pytest.mark.parametrize(
    ("text", "raw"),
    [
        ("1.999999999999999", 131072),
        ("-0.1", -6554),
        ("0.0000152587890625", 1),
        ("0.00000762939453125", 1),
        ("-0.00002288818359375", -1),
        (" 1.5 ", 98304),
        ("\t1.5\r\n", 98304),
        ("+.5", 32768),
        ("5.", 327680),
        ("1E-3", 66),
        ("1/3", 21845),
        ("-1/3", -21845),
        ("-32768.000007", -(2**31)),
        ("0e999999999", 0),
        ("0." + "0" * 900 + "1e901", 65536),
        ("1" + "0" * 900 + "e-900", 65536),
    ],
    ids=lambda x: str(x)[:30],
)
def test_text_loads(text, raw):
    assert Q(text).raw == raw


@pytest.mark.parametrize(
    "text",
    [
        "1,5",
        "",
        " ",
        "nan",
        "inf",
        ".",
        "1e",
        "e5",
        "1_0",
        "0x1",
        "1 / 3",
        "1/0",
        "1/-3",
        "1.5/2",
        "--1",
        "\u0661",
        "1\xa0",
    ],
)
def test_bad_text_is_quoted(text):
    with pytest.raises(ValueError, match=re.escape(repr(text))):
        Q(text)


@pytest.mark.parametrize(
    "number",
    [
        "32768",
        "32767.999993",
        "1e999999999",
        32768,
        10**5000,
        Decimal("-1e999999999"),
        Fraction(10**5000, 3),
    ],
    ids=lambda x: type(x).__name__,
)
def test_loading_never_wraps_or_saturates(number):
    for F in Q, fx.Format(16, 16, overflow="saturate"):
        with pytest.raises(OverflowError, match=r"does not fit Q16\.16"):
            F(number)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\ufeff1.5", "byte-order mark"), ("-1,5", "comma"), ("0x7FFF", "hexadecimal")],
)
def test_text_from_other_programs_names_its_cause(text, cause):
    for load in fx.Q16_16, lambda x: fx.Q16_16.array([x, "2"]):
        with pytest.raises(ValueError, match=cause):
            load(text)


def test_raw_numbers_in_a_list():
    assert fx.Q1_15.from_raw([[16384], [-32768]]).to_float().tolist() == [[0.5], [-1]]
    with pytest.raises(OverflowError):
        fx.Q1_15.from_raw([32768])
    for floats in 1.0, [1, 2.0], np.ones(2):
        with pytest.raises(TypeError, match="raw numbers are whole"):
            fx.Q1_15.from_raw(floats)


def test_extremes_are_answered_at_once():
    with pytest.warns(RuntimeWarning, match="loads as 0") as caught:
        assert Q("1e-999999999") == 0
    assert caught[0].filename == __file__
    assert Q(Decimal("-1e-999999999")) == 0
    assert Q(Decimal("0." + "3" * 10**6)).raw == 21845
    with pytest.raises(ValueError, match="1,000 characters") as error:
        Q("1" * 10**6)
    assert len(str(error.value)) < 200


@given(formats(), st.data(), st.sampled_from([-1, 0, 1]), st.integers(1, 90))
def test_loading_around_a_tie(F, data, side, distance):
    raw = data.draw(values(F)).raw
    number = twin(F).value(2 * raw + 1) / 2 + Fraction(side, 10**distance)
    with decimal.localcontext(prec=200):
        exact = Decimal(number.numerator) / number.denominator
    for form in number, exact, str(exact), str(number):
        try:
            wanted = twin(F).load(number)
        except OverflowError:
            with pytest.raises(OverflowError):
                F(form)
        else:
            if wanted or not isinstance(form, str):
                assert F(form).raw == wanted


@given(formats(), st.data())
def test_str_is_the_shortest_that_loads_back(F, data):
    x = data.draw(values(F))
    assert str(x) == twin(F).text(x.raw)
    assert F(str(x)) == x == eval(repr(x), {name: getattr(fx, name) for name in fx.__all__})


@pytest.mark.parametrize("frac_bits", range(8))
def test_str_of_every_8_bit_value(frac_bits):
    F = fx.Format(8 - frac_bits, frac_bits)
    assert [str(F.from_raw(n)) for n in range(-128, 128)] == [
        twin(F).text(n) for n in range(-128, 128)
    ]


def test_str():
    texts = ["3.0", "-0.1", "0.00002", "32767.99998", "-32768.0", "0.0"]
    assert list(map(str, [Q(3), Q("-0.1"), Q.ulp, Q.max, Q.min, Q(0)])) == texts


@given(values(Q), st.sampled_from([".3f", ".0f", ".20f", "+12.2f", "*^14,.1f", "f", "010.4f"]))
def test_format_is_floats_where_a_float_is_exact(x, spec):
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP):
        assert format(x, spec) == format(x.raw / 65536, spec)


def test_format_is_exact_beyond_a_float():
    assert f"{fx.Q32_32.max:.12f}" == "2147483647.999999999767"
    assert f"{Q('0.1')}|{Q('0.1'):>5}|{fx.Q32_32.ulp:}" == "0.1|  0.1|0.0000000002"


@given(formats(), st.floats(allow_nan=False, allow_infinity=False) | st.floats(-4, 4))
def test_from_float(F, x):
    clamping = fx.Format(
        F.int_bits, F.frac_bits, rounding="half_up", overflow="saturate", signed=F.signed
    )
    raw, overflowed = twin(clamping).quantize(Fraction(x))
    assert F.from_float(x, clamp=True).raw == raw
    if overflowed:
        with pytest.raises(OverflowError):
            F.from_float(x)
    else:
        assert F.from_float(x).raw == raw


@pytest.mark.parametrize("F", [Q, fx.Q1_15, fx.Format(1, 63), fx.Format(64, 0)], ids=str)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ">f8", np.longdouble])
def test_from_float_on_arrays(F, dtype):
    rng = np.random.default_rng(0)
    ties = (rng.integers(-99, 99, 100) + 0.5) / 2.0**F.frac_bits
    wide = rng.normal(size=2000) * 2.0 ** rng.integers(-80, 80, 2000)
    floats = np.concatenate([ties, np.nextafter(ties, -1e9), wide, [0, -0.0, 5e-324, 1e308]])
    with np.errstate(over="ignore"):
        floats = floats.astype(dtype)
    floats = floats[np.isfinite(floats)]
    oracle = twin(fx.Format(F.int_bits, F.frac_bits, rounding="half_up", overflow="saturate"))
    raws, overflowed = zip(
        *(oracle.quantize(Fraction(*x.as_integer_ratio())) for x in floats), strict=True
    )
    assert F.from_float(floats, clamp=True).raw.tolist() == list(raws)
    fits = ~np.array(overflowed)
    assert np.array_equal(F.from_float(floats[fits]).raw, np.array(raws)[fits])
    if not fits.all():
        with pytest.raises(OverflowError, match=rf"at index {fits.argmin()}$"):
            F.from_float(floats)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_nan_and_infinity(bad):
    for floats in bad, [1.0, bad], np.array([1.0, bad]):
        with pytest.raises(ValueError, match="NaN and infinity"):
            Q.from_float(floats, clamp=True)
    with pytest.raises(ValueError, match="NaN and infinity"):
        Q(Decimal(bad))


def test_arrays_load_from_what_people_have():
    table = "1.5,2\n-0.25,1/4\n"
    raws = [[98304, 131072], [-16384, 16384]]
    for items in (
        np.loadtxt(io.StringIO(table), dtype=str, delimiter=","),
        pd.read_csv(io.StringIO(table), dtype=str, header=None),
        [["1.5", 2], (Fraction(-1, 4), Decimal("0.25"))],
        [Q.array(["1.5", 2]), [Q("-0.25"), fx.Q1_15("0.25")]],
    ):
        assert Q.array(items).raw.tolist() == raws
    assert Q.array(pd.Series(["1.5", "2"])).raw.tolist() == raws[0]
    for ints in range(3), pd.Series([0, 1, 2]), np.arange(3, dtype=np.uint64), iter([0, 1, 2]):
        assert Q.array(ints).raw.tolist() == [0, 65536, 131072]
    assert Q.array([]).shape == Q.from_float([]).shape == (0,)
    assert Q.from_float([[1.5, 2]]).raw.tolist() == raws[:1]


@pytest.mark.parametrize(
    ("items", "error", "message"),
    [
        (["1", "1,5"], ValueError, r"'1,5'.* at index 1$"),
        (np.array([["1", "2"], ["nan", "x"]]), ValueError, r"'nan'.* at index \(1, 0\)$"),
        (["1", 0.5], TypeError, r"from_float.* at index 1$"),
        (np.ones(2), TypeError, "from_float"),
        (np.array([1, 40000]), OverflowError, r"at index 1$"),
        (np.array([2**64 - 1], np.uint64), OverflowError, r"at index 0$"),
        ([[1, 2], [3]], ValueError, r"shape.* at index 1$"),
        ([1, None], TypeError, r"missing.* at index 1$"),
        (np.ma.array([1, 2], mask=[0, 1]), TypeError, "masked"),
    ],
)
def test_a_bad_item_is_named(items, error, message):
    with pytest.raises(error, match=message):
        Q.array(items)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", float("nan")], "missing.*at index 1"),
        (["1", "2", None], "missing.*at index 2"),
        ([" "], "missing.*at index 0"),
        (["\N{MINUS SIGN}1.5"], "U.2212 MINUS SIGN: write the ASCII '-'"),
        (["1\N{NO-BREAK SPACE}000"], "NO-BREAK SPACE"),
    ],
)
def test_a_cell_that_does_not_load_is_named(cells, words):
    with pytest.raises((TypeError, ValueError), match=words):
        fx.Q16_16.array(cells)
