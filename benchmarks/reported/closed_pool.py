"""A manager closes the pool that it evicts, which another thread is about to use."""

import urllib3
from together import together

manager = urllib3.PoolManager(num_pools=1)


def prepare(host):
    manager.connection_from_host(host)._get_conn()  # as a request begins; nothing is connected


together(prepare, "a.invalid", "b.invalid")
