"""The runner of `make gpu-check`. Its real parts take minutes, so small scripts stand in for them."""

import sys

import gpu_check
from gpu_check import Part

SAYS_WHAT_IT_IMPORTS = """
import importlib.metadata, crossworld.gen
print("imported", importlib.metadata.version("crossworld"), crossworld.gen.__file__)
"""


def test_a_part_that_fails_hangs_or_lacks_a_package_hides_no_other(tmp_path, monkeypatch, capfd):
    scripts = {"fails": "raise SystemExit(3)", "hangs": "import time; time.sleep(600)", "works": SAYS_WHAT_IT_IMPORTS}
    parts = {"lacks": Part("none.py", {"no_such_module": "no-such-package"})}
    for name, code in scripts.items():
        (tmp_path / f"{name}.py").write_text(code)
        parts[name] = Part(str(tmp_path / f"{name}.py"), {})
    monkeypatch.setattr(gpu_check, "PARTS", parts)
    # An interpreter outside this environment, in which Crossworld is not installed.
    monkeypatch.setattr(sys, "executable", sys._base_executable)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    assert gpu_check.main(["lacks", "fails", "works"]) == 1
    assert gpu_check.main(["hangs", "--minutes", "0.005"]) == 1
    assert gpu_check.main(["works"]) == 0
    printed = capfd.readouterr().out
    for row in ("lacks | FAILED: it needs no-such-package", "fails | FAILED: exit status 3", "hangs | FAILED: stopped"):
        assert row in printed
    assert printed.count("works | passed") == printed.count("imported") == 2
