import os
from contextlib import closing
from itertools import count

import pytest

from vitrify.errors import UnavailableError
from vitrify.pool.workers import WorkerPool


def test_a_replacement_warms_up_on_what_is_current(tmp_path):
    folders = (tmp_path / str(number) for number in count())
    with closing(WorkerPool(1, 1, os.mkdir, lambda: (next(folders),))) as pool:
        pool.start()
        with pytest.raises(UnavailableError):
            pool.submit(os._exit, 1, timeout_s=60).result()
        assert sorted(pool.submit(os.listdir, tmp_path, timeout_s=60).result()) == ["0", "1"]
