from my_add import my_add


def test_adds():
    assert my_add(2, 3) == 5


def test_adds_negatives():
    assert my_add(-2, -3) == -5


def test_zero_changes_nothing():
    assert my_add(7, 0) == 7
