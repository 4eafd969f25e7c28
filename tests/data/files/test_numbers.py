"""Numbers written as text."""

from math import inf, nan

import numpy as np
import pytest

from cutwise.core.errors import CutwiseError
from cutwise.data.files import read


@pytest.fixture
def column(tmp_path):
    def saved(cells, separator="|", **options):
        path = tmp_path / "table.csv"
        path.write_text("".join(f"a{separator}{cell}\n" for cell in ["score", *cells]), encoding="utf-8")
        return read(path, ["score"], sep=separator, **options)

    return saved


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e-3", "+.5", "007", "-inf", "1.234"], [0.001, 0.5, 7, -inf, 1.234]),
        (["", "NA", "n/a", "NaN", "null", "#N/A", " ", "1"], [nan] * 7 + [1]),
        (["0,5", "1,234", "NA", "2", "1,5E-3"], [0.5, 1.234, nan, 2, 0.0015]),
        (["84.7%", "0.7 %", "0"], [0.847, 0.007, 0]),
        (["84,7\u00a0%", "5%"], [0.847, 0.05]),
        (["1,234.5", "1,234", "12", "1,23,456"], [1234.5, 1234, 12, 123456]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["12.5", "1,234"], [12.5, 1234]),
        (["$1,234", "$12.50"], [1234, 12.5]),
        (["1.234", "12,5"], [1234, 12.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\u202f234,5", "1 000"], [1234.5, 1000]),
        (["1", "2", "NA"] * 4, [1, 2, nan] * 4),
        (["1'234.5"], [1234.5]),
        (["\u22120.5", "\uff11\uff0e\uff15", " 2\t"], [-0.5, 1.5, 2]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["(1,200.50)", "3.5-", "($4)", "$(5)"], [-1200.5, -3.5, -4, -5]),
        (["USD 12.50", "-USD 3", "USD -4", "7 USD", "US$1,200.25"], [12.5, -3, -4, 7, 1200.25]),
        (["R$ 12,50", "3,5 zł", "kr. 4"], [12.5, 3.5, 4]),
    ],
)
def test_spellings(column, cells, expected):
    np.testing.assert_array_equal(column(cells).numbers("score"), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "1,234"], r"'1,234' at line 3.*decimal=','"),
        (["1.234", "1,234"], r"'1,234' at line 3.*decimal='\.'"),
        (["0,5", "0,6", "0.7"], r"'0.7' at line 4.*one mark"),
        (["0.5", "#WERT!"], r"line 3, which is a spreadsheet's error"),
        (["USD 5", "EUR 5"], r"'EUR 5' at line 3, but other rows are in USD"),
        (["50%", "84.7"], r"'84.7' at line 3.*percent"),
        *(
            (["1", text], "line 3, which is not a number")
            for text in ["10²", "1 2", "1.2.3", "2024-01-31", "$", "INV 12"]
        ),
    ],
)
def test_what_is_in_doubt_is_refused(column, cells, message):
    with pytest.raises(CutwiseError, match=message):
        column(cells).numbers("score")


def test_a_point_before_three_digits_is_in_doubt_among_semicolons(column):
    with pytest.raises(CutwiseError, match=r"'1\.234' at line 3.*decimal="):
        column(["950", "1.234"], ";").numbers("score")
    assert column(["0.95", "1.234"], ";").numbers("score").tolist() == [0.95, 1.234]


def test_words_can_be_taken_as_missing(column):
    found = column(["1,5", "refused", "<3", "2"]).numbers("score", lenient=True)
    np.testing.assert_array_equal(found, [1.5, nan, 2.99, 2])


def test_the_decimal_option_settles_it(column):
    assert column(["1,234", "1.234"], decimal=",").numbers("score").tolist() == [1.234, 1234]
    assert column(["1,234", "1.234"], decimal=".").numbers("score").tolist() == [1234, 1.234]
    assert column(["1.234"], decimal=",").numbers("score").tolist() == [1234]
    with pytest.raises(CutwiseError, match=r"'0\.5' at line 2.*decimal="):
        column(["0.5"], decimal=",").numbers("score")


@pytest.mark.parametrize(
    ("cells", "share"),
    [
        (["1", "0,5", "NA", "5%", "high"], 0.75),
        (["", "NA"], 0),
        (["2024-01-31", "31.01.2024"], 0),
        (["1"] * 9, 1),
    ],
)
def test_numeric_share(column, cells, share):
    assert column(cells).numeric_share("score") == share
