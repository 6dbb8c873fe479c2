import os

import pytest

from edgesr_ros.node.transport import PROFILE_VARIABLES, use_transport_profile


@pytest.mark.parametrize(
    "own", ["", "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"]
)
def test_a_users_own_profile_wins(tmp_path, monkeypatch, own):
    monkeypatch.chdir(tmp_path)
    for name in PROFILE_VARIABLES:
        monkeypatch.setenv(name, "")
    (tmp_path / own).touch()
    use_transport_profile()
    assert any(os.environ[name] for name in PROFILE_VARIABLES) == (not own)
