from contextlib import suppress

import pytest

import ipysched as ip


class Kind:
    """Lets one `async def` be run as either kind of tasklet: it writes `await kind(call)`."""

    def __init__(self, awaits):
        self.awaits = awaits

    async def __call__(self, returned):
        return await returned if self.awaits else returned

    def inside(self, block):
        """Return what does `with block` or `async with block`, under `async with`."""
        return block if self.awaits else _Plainly(block)

    def spawn(self, function, *args, through=ip, **keywords):
        def plainly():
            with suppress(StopIteration):
                function(*args).send(None)

        keywords.setdefault("name", function.__name__)
        if self.awaits:
            return through.spawn(function, *args, **keywords)
        return through.spawn(plainly, **keywords)


class _Plainly:
    def __init__(self, block):
        self.block = block

    async def __aenter__(self):
        return self.block.__enter__()

    async def __aexit__(self, *exception):
        return self.block.__exit__(*exception)


@pytest.fixture(params=["plain", "async"])
def kind(request):
    return Kind(request.param == "async")
