import pytest

from tocsin.comms.keys import Authority, load_keys
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place


@pytest.fixture
def saved(tmp_path):
    authority = Authority()
    keys = authority.enrol("ridge", Place(39.5, -121.0))
    authority.enrol("creek", Place(39.6, -121.0))
    authority.save_node(keys, tmp_path)
    return keys


def test_keys_are_private_on_disk_and_absent_from_logs(saved, tmp_path):
    loaded = load_keys(tmp_path)
    assert (loaded.roster, loaded.network_key) == (saved.roster, saved.network_key)
    assert (tmp_path / "node.key").stat().st_mode & 0o077 == 0
    assert repr(loaded) == "Keys(id=1)"


def test_an_edited_roster_is_refused(saved, tmp_path):
    roster = tmp_path / "roster.json"
    roster.write_text(roster.read_text().replace('"node"', '"operator"'))
    with pytest.raises(InputError, match="edited"):
        load_keys(tmp_path)
