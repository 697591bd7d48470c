import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from affordmap.labeler.sorting import FIELD, key_fields, sort_key, sort_keys

fields = st.sampled_from([0, 1, FIELD]) | st.integers(0, FIELD)


@given(st.lists(st.tuples(fields, fields, fields), max_size=200))
def test_keys_sort_as_their_tuples(tuples):
    keys = np.array([sort_key(*numbers) for numbers in tuples], np.int64)
    sort_keys(keys)
    assert [key_fields(key) for key in keys.tolist()] == sorted(tuples)
