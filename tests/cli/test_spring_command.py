import hashlib
import struct

import pytest

from fxjit._cli import main


def run(capsys, *arguments):
    status = main(["spring", *arguments])
    return status, *capsys.readouterr()


def test_the_figures(capsys):
    status, out, _ = run(capsys)
    lines = [line.split() for line in out.splitlines()]
    assert status == 0
    assert ["f64", "-0.25283521005441023", "-0.620696788721661"] in lines
    assert ["f32", "-0.25283491611480713", "-0.6206955313682556"] in lines
    assert ["fixed", "-0.2528839111328125", "-0.6180572509765625"] in lines
    for figure in (
        "2.939396031020891e-07",
        "4.8701078402269005e-05",
        "oracle agree",
        "65,536 bodies",
    ):
        assert figure in out


def test_options_and_the_digest(capsys):
    options = "--steps 1e2 --dt 0.125 --k -1/4 --damping 2 --bodies 70 --threads 2"
    status, out, _ = run(capsys, *options.split())
    ends = []
    for body in range(70):
        p, v = 0, 65536 + body
        for _ in range(100):
            v += (-(-p >> 2) - 2 * v) >> 3
            p += v >> 3
        ends.append((p, v))
    stored = struct.pack("<140i", *(p for p, _ in ends), *(v for _, v in ends))
    assert status == 0
    assert f"digest {hashlib.sha256(stored).hexdigest()[:16]}" in out


def test_a_disagreement_is_reported(capsys, monkeypatch):
    monkeypatch.setattr("fxref.integrate", lambda *args: (1, 2))
    status, out, _ = run(capsys, "--steps", "5")
    assert status == 1
    assert "DIFFER" in out


def test_an_unstable_spring_is_a_finding(capsys):
    assert main(["spring", "--steps", "500", "--dt", "2"]) == 1
    assert "does not fit Q16.16, in mul(" in capsys.readouterr().err


def test_plot(capsys, tmp_path):
    picture = tmp_path / "spring.png"
    assert run(capsys, "--steps", "500", "--plot", str(picture))[0] == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--steps -1", "whole number"),
        ("--steps 1.5", "whole number"),
        ("--bodies 1e12", "100,000,000"),
        ("--dt 0,5", "'0,5'"),
        ("--dt 1e-9", "loads as 0"),
        ("--k 40000", "does not fit"),
        ("--plot nowhere/x.png", "no folder"),
        ("--fast", "--fast"),
    ],
)
def test_a_wrong_call_gets_one_line(capsys, arguments, cause):
    status, out, err = run(capsys, *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_help_does_not_import_numba(python):
    program = """
        import contextlib, sys
        from fxjit._cli import main
        with contextlib.suppress(SystemExit):
            main(["spring", "--help"])
        print("numba" in sys.modules)
    """
    assert python(program).endswith("\nFalse")
