import ipaddress

import psutil

from hepdeck_testbed.services.minio import Minio


def test_minio_listens_on_loopback_only_and_keeps_its_buckets_over_a_restart(tmp_path):
    with Minio(tmp_path / "my store") as minio:
        url = minio.make_bucket("kept")
        minio.client.put_object(Bucket="kept", Key="a/b", Body=b"12345")
        minio.client.put_object(Bucket="kept", Key="c", Body=b"67")
        server = psutil.Process(minio.pid)
        listening = [each.laddr.ip for each in server.net_connections() if each.status == psutil.CONN_LISTEN]
        assert listening
        assert all(ipaddress.ip_address(address).is_loopback for address in listening)

        minio.stop()
        assert not server.is_running()
        minio.start()
        assert (minio.bytes_in(url), minio.objects(f"{url}/a/")) == (7, {"a/b": 5})
