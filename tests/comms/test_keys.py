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


def test_a_saved_authority_enrols_and_replaces_nodes_later(tmp_path):
    first = Authority()
    ridge = first.enrol("Ridge", Place(39.5, -121.0))
    first.save_root(tmp_path)

    later = Authority.load(tmp_path)
    creek, new_ridge = later.enrol("creek", Place(39.6, -121.0)), later.replace("ridge")
    later.save_node(new_ridge, tmp_path / "ridge")

    loaded = load_keys(tmp_path / "ridge")
    assert (creek.id, loaded.id, loaded.retired) == (2, 3, {1})
    assert (loaded.network_key, loaded.member.place) == (ridge.network_key, ridge.member.place)
    with pytest.raises(InputError, match="did you mean 'creek'"):
        later.replace("creak")
