import pytest

from csboost._core.router import set_simd_level, simd_levels


@pytest.fixture(params=simd_levels())
def simd(request):
    set_simd_level(request.param)
    yield
    set_simd_level(simd_levels()[-1])
