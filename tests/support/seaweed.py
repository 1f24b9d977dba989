"""SeaweedFS: a real S3 server on loopback, with one bucket and made-up keys."""

import json
import signal
import urllib.request
from contextlib import suppress

from obstore.exceptions import BaseError
from obstore.store import S3Store

from support.servers import Server, free_port, require

BUCKET, KEY, SECRET = "crawl", "made-up-key", "made-up-secret"


class Seaweed(Server):
    stop_signal = signal.SIGKILL  # it takes many seconds to wind down

    @property
    def environment(self):
        return {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": self.url}

    @property
    def bucket(self):
        return S3Store(
            BUCKET,
            endpoint=self.url,
            access_key_id=KEY,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def files(self, prefix):
        """Each one's content, by its name."""
        bucket = self.bucket
        paths = [one["path"] for one in bucket.list(prefix).collect()]
        return {path.rpartition("/")[2]: bytes(bucket.get(path).bytes()) for path in paths}

    def prepare(self):
        program = require("weed", "micromamba install -c conda-forge seaweedfs")
        login = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [login | {"actions": ["Admin"]}]}))
        self._filer = free_port()
        ports = {"s3.port": self.port, "filer.port": self._filer, "s3.port.iceberg": 0}
        ports |= {name: free_port() for name in ("master.port", "volume.port")}
        ports |= {f"{part}.port.grpc": free_port() for part in ("master", "volume", "filer", "s3")}
        return [
            *(
                program,
                "server",
                "-s3",
                "-dir=.",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-s3.config=s3.json",
            ),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=100"),
            *("-master.peers=none",),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def ready(self):
        with suppress(OSError, BaseError):
            if super().ready():
                make = urllib.request.Request(
                    f"http://127.0.0.1:{self._filer}/buckets/{BUCKET}/", method="POST"
                )
                with suppress(OSError):  # after a restart, it is there
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(make).close()
                return bool(self.bucket.put("ready", b"ready"))
        return False
