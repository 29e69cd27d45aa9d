import io

import pytest

from workbench.core.errors import Cancelled
from workbench.core.run import Run
from workbench.readers import raw
from workbench.readers.source import SourceFile

CONTENT = bytes(range(256)) * 3


@pytest.mark.parametrize("size", [0, 100, len(CONTENT), 5000])
def test_a_file_is_read_whole_even_if_its_size_has_changed(monkeypatch, size):
    monkeypatch.setattr(raw, "_READ_AT_ONCE", 70)
    assert raw._content(io.BufferedReader(io.BytesIO(CONTENT)), size, Run()) == CONTENT


def test_reading_a_file_can_be_cancelled(tmp_path):
    (tmp_path / "some.csv").write_bytes(CONTENT)
    run = Run()
    run.cancel()
    with pytest.raises(Cancelled):
        raw.RawFile(SourceFile(str(tmp_path / "some.csv")), run=run)
