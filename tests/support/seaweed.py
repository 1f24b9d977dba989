"""SeaweedFS: a real S3 server on loopback, with one bucket and made-up keys."""

import json
import re
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from obstore.exceptions import BaseError
from obstore.store import S3Store

from support.servers import Server, free_port, require

BUCKET, KEY, SECRET = "crawl", "made-up-key", "made-up-secret"


class Seaweed(Server):
    stop_signal = signal.SIGKILL  # it takes many seconds to wind down
    _ports = ()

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

    def requests(self):
        """How many it has had, by their method."""
        said = (
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self._metrics}/metrics").read().decode()
        )
        counts = Counter()
        for method, count in re.findall(r'_s3_request_total{.*type="(\w+)"} (\S+)', said):
            counts[method] += int(float(count))
        return counts

    def prepare(self):
        program = require("weed", "micromamba create -p .venv/conda -c conda-forge seaweedfs")
        login = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [login | {"actions": ["Admin"]}]}))
        ports = {"s3.port": self.port, "filer.port": free_port(), "s3.port.iceberg": 0}
        ports |= {name: free_port() for name in ("master.port", "volume.port", "metricsPort")}
        ports |= {f"{part}.port.grpc": free_port() for part in ("master", "volume", "filer", "s3")}
        self._ports, self._metrics = ports.values(), ports["metricsPort"]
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
            *(
                "-master.peers=none",
                "-master.electionTimeout=100ms",
                "-master.heartbeatInterval=50ms",
                "-master.raftHashicorp",
                "-metricsIp=127.0.0.1",
            ),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def ready(self):
        with suppress(OSError, BaseError):
            return super().ready() and bool(self.bucket.put("ready", b"ready"))  # which makes the bucket
        return False

    def __exit__(self, *_):
        super().__exit__()
        for port in self._ports:
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()
