import pytest

from mbner.utils.files import write_directory_atomically, write_file_atomically


def test_failed_write_preserves_previous_file_and_removes_temporary_file(tmp_path):
    target = tmp_path / "out"
    target.write_text("previous")
    with pytest.raises(KeyboardInterrupt), write_file_atomically(target) as temporary_path:
        temporary_path.write_text("incomplete")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_replacement_preserves_permissions_and_symlink(tmp_path):
    target, link = tmp_path / "out", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with write_file_atomically(link) as temporary_path:
        temporary_path.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_directory_is_replaced_only_on_success(tmp_path):
    target = tmp_path / "out"
    with write_directory_atomically(target) as temporary_path:
        (temporary_path / "first").touch()
    with pytest.raises(OSError, match="full"), write_directory_atomically(target) as temporary_path:
        (temporary_path / "second").touch()
        raise OSError("full")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "first"]
