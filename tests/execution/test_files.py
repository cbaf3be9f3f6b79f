import pytest

from kinetrace import KinetraceError
from kinetrace.execution.files import check_writable, replacing


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "model"
    target.write_text("old")

    def interrupted():
        with replacing(target) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_unwritable_targets_are_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KinetraceError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(KinetraceError, match="file/model: cannot be written"):
        check_writable(tmp_path / "file" / "model")
