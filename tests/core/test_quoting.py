import pytest

from gerdq_core.base.quoting import listing


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], "none"),
        (["a", 7], '"a", "7"'),
        (['say "hi"\nnow'], r'"say \"hi\"\nnow"'),
        (["é" * 81], f'"{"é" * 80}…"'),
        (["x"] * 1011, '"x", ' * 9 + '"x" and 1,001 more'),
    ],
)
def test_a_list_of_users_text_stays_on_one_short_line(values, expected):
    assert listing(values) == expected
