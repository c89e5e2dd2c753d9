"""A Dask cluster in this process, which listens only on the loopback address."""

from distributed import Client


def local_client(n_workers):
    return Client(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
