import json
from xml.etree import ElementTree

import pytest

from ipysched.views.page import page
from ipysched.views.save import save


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml"), ("a.json", b"{")],
)
def test_the_name_picks_the_format_and_the_file_repeats(runs, tmp_path, name, start):
    files = []
    for _ in range(2):
        save(runs["preference"].history, str(tmp_path / name))
        files.append((tmp_path / name).read_bytes())
    assert files[0].startswith(start)
    assert files[0] == files[1]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_run_saves_its_page_as_utf8(runs, tmp_path):
    runs["awkward"].save(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text("utf-8") == page(runs["awkward"].history)


def test_names_stay_text_in_svg(runs, tmp_path):
    save(runs["awkward"].history, tmp_path / "a.svg")
    texts = {node.text for node in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert {"$x^$", "</script><b>&amp;", '_it\'s "so"'} <= texts


def test_a_title_with_control_characters_gives_a_well_formed_svg(runs, tmp_path):
    save(runs["awkward"].history, tmp_path / "a.svg", title="bell\x07and\x00nul\nsecond line")
    texts = {node.text for node in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert {"bell and nul", "second line"} <= texts


def test_a_save_that_fails_half_way_keeps_the_old_file(runs, tmp_path, monkeypatch):
    def disk_full(history, file):
        file.write("{")
        raise OSError("no space left")

    (tmp_path / "a.json").write_text("old")
    monkeypatch.setattr("ipysched.views.perfetto.write", disk_full)
    with pytest.raises(OSError, match="no space"):
        save(runs["preference"].history, tmp_path / "a.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_saving_again_keeps_a_link_and_a_private_mode(runs, tmp_path):
    real, link = tmp_path / "real", tmp_path / "link.json"
    real.touch(0o600)
    link.symlink_to(real)
    save(runs["preference"].history, link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert "traceEvents" in json.loads(real.read_text())


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("a.gif", {}, ValueError, "one of .html, .json, .pdf, .png, .svg"),
        ("no/a.png", {}, FileNotFoundError, "make the folder"),
        ("a.json", {"theme": "dark"}, ValueError, "leave out theme"),
        ("a.png", {"kind": "pie"}, ValueError, "no plot 'pie'"),
    ],
)
def test_a_bad_request_writes_nothing(runs, tmp_path, name, options, error, words):
    with pytest.raises(error, match=words):
        save(runs["preference"].history, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
