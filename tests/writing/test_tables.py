import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from colorseg_cli.writing.tables import column_text, csv_text, text_cell

texts = st.text('a%,"=\r\né ', max_size=4)


@given(
    texts, st.lists(st.tuples(st.integers(-(2**62), 2**62), st.floats(), st.booleans(), st.none() | texts), min_size=1)
)
def test_columns_give_the_text_that_rows_do(shared, rows):
    columns = [
        np.array(column, kind) for column, kind in zip(zip(*rows, strict=True), (int, float, bool, object), strict=True)
    ]
    expected = [
        (shared, count, None if np.isnan(number) else number, "yes" if flag else "no", text and text_cell(text))
        for count, number, flag, text in rows
    ]
    assert "".join(column_text([shared, *columns])) == csv_text(expected)
