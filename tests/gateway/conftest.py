import pytest

from tests.gateway.provider import APIS
from tests.gateway.rig import running


@pytest.fixture
async def rig():
    async with running("chat") as rig:
        yield rig


@pytest.fixture(params=APIS)
async def each_api(request):
    async with running(request.param) as rig:
        yield rig
