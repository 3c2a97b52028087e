import subprocess
import sys

CODE = """
import sys
from mrin.cli.main import speed_up_process
speed_up_process()
import keras
assert keras.patches is None and "matplotlib" not in sys.modules
import matplotlib
keras.later()
"""


def test_optional_libraries_are_hidden_only_while_keras_is_imported(tmp_path):
    (tmp_path / "matplotlib.py").touch()
    (tmp_path / "pandas.py").touch()
    source = "try:\n  import matplotlib as patches\nexcept ImportError:\n  patches = None\ndef later(): import pandas"
    (tmp_path / "keras.py").write_text(source)
    assert subprocess.run([sys.executable, "-c", CODE], cwd=tmp_path).returncode == 0
