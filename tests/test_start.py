import subprocess

import pytest

import start


@pytest.mark.parametrize(
    ("system", "card", "settings", "build"),
    [
        ("linux", False, "", "cpu"),
        ("linux", False, "global.timeout='60'", "cpu"),
        ("linux", True, "", None),
        ("win32", True, "", "cu130"),
        ("win32", False, "", None),
        ("darwin", False, "", None),
        ("linux", False, "global.index-url='https://mirror.example/simple'", None),
        ("win32", True, ":env:.find-links='D:/wheels'", None),
    ],
)
def test_the_build_of_torch_fits_the_computer_unless_pip_has_its_own_source(system, card, settings, build):
    assert start.torch_build(system, card, settings) == build


def test_the_install_goes_on_where_torchs_makers_are_out_of_reach(tmp_path, monkeypatch, capsys):
    calls = []

    def pip(command, **options):
        calls.append(command)
        return int(any(start.TORCH_BUILDS in word for word in command))

    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "torch_build", lambda *computer: "cpu")
    monkeypatch.setattr(start.venv, "create", lambda *folder, **options: None)
    monkeypatch.setattr(subprocess, "run", lambda *command, **options: subprocess.CompletedProcess([], 0, ""))
    monkeypatch.setattr(subprocess, "call", pip)
    start.install("requirements.txt")
    assert calls[0][-1].startswith("torch==") and "requirements.txt" in calls[1]
    assert "out of reach" in capsys.readouterr().out
    assert (tmp_path / "requirements.txt.installed").exists()
