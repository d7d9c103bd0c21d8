import shutil
import subprocess
import sys
from pathlib import Path

import mbner


def test_kernels_are_cached_in_home_directory_if_package_is_read_only(tmp_path):
    package = tmp_path / "site" / "mbner"
    shutil.copytree(Path(mbner.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A regular file in place of the directory is unwritable even for root, unlike permissions.
    unwritable_path = package / "utils" / "__pycache__"
    unwritable_path.touch()
    script = (
        "from mbner.utils.hashing import mix_hash\n"
        "mix_hash(1, 2)\n"
        "print(len(mix_hash.stats.cache_hits))"
    )
    for home, expected_hits in ((tmp_path, b"0"), (tmp_path, b"1"), (unwritable_path, b"0")):
        env = {"PYTHONPATH": str(package.parent), "HOME": str(home)}
        stdout = subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path)
        assert stdout.strip() == expected_hits
