import os
from pathlib import Path

import pytest
from hypothesis import settings

from denscan import _core

settings.register_profile("seeded", deadline=None, database=None, derandomize=True)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the clone."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared is absent")
    return folder


@pytest.fixture(params=[level for level in _core.SimdLevel if level <= _core.simd_level()], ids=lambda x: x.name)
def simd_level(request):
    """Runs the test once with each kernel set that this processor has."""
    _core.limit_simd(request.param)
    yield request.param
    _core.limit_simd(_core.SimdLevel.avx512)
