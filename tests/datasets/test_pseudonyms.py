from concurrent.futures import ThreadPoolExecutor

import pytest

from mammolens.datasets.pseudonyms import names_someone, pseudonym
from mammolens.errors import UsageError

VARIABLE = "MAMMOLENS_PSEUDONYM_KEY"


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".mammolens/pseudonym.key"


def test_pseudonym_is_the_hmac_of_the_id_in_capitals(monkeypatch):
    monkeypatch.setenv(VARIABLE, "0123456789abcdef")
    # printf AB17 | openssl dgst -sha256 -hmac 0123456789abcdef
    assert pseudonym(" ab17") == "patient-a3e4014f345b5bea"


def test_key_is_made_once_is_private_and_can_be_passed_on(key_file, monkeypatch):
    with ThreadPoolExecutor(8) as pool:
        [name] = set(pool.map(pseudonym, ["17"] * 8))
    assert list(key_file.parent.iterdir()) == [key_file] and not key_file.stat().st_mode & 0o077
    key = key_file.read_text()
    key_file.unlink()
    assert pseudonym("17") != name
    monkeypatch.setenv(VARIABLE, key)
    assert pseudonym("17") == name


def test_key_that_is_short_or_cannot_be_kept_is_refused(key_file, monkeypatch):
    key_file.parent.write_text("in the way")
    with pytest.raises(UsageError, match=VARIABLE):
        pseudonym("17")
    monkeypatch.setenv(VARIABLE, "secret")
    with pytest.raises(UsageError, match="guessed"):
        pseudonym("17")


def test_an_anonymisers_id_names_nobody():
    ids = "", "000", "Anonymous ", "n/a", "007", "Anon-7"
    assert list(filter(names_someone, ids)) == ["007", "Anon-7"]
