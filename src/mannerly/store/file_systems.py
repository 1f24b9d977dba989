"""Whether a file is on another machine. SQLite's WAL mode needs memory that all its users share."""

import os
from pathlib import Path

import psutil

_REMOTE = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "afs", "9p", "ceph", "lustre", "gpfs"),
    *("beegfs", "glusterfs", "sshfs", "s3fs", "gcsfuse", "rclone", "blobfuse", "blobfuse2"),
}


def network_file_system(path: Path) -> str | None:
    """Its kind, if the path lies on one."""
    real = Path(os.path.realpath(path))
    if real.drive.startswith("\\\\"):  # Windows also resolves a mapped drive to this
        return "a Windows share"
    try:
        mounts = [one for one in psutil.disk_partitions(all=True) if real.is_relative_to(one.mountpoint)]
    except OSError:  # a sandbox may hide them
        return None
    nearest = max(reversed(mounts), key=lambda one: len(one.mountpoint), default=None)
    return nearest.fstype if nearest and nearest.fstype.removeprefix("fuse.") in _REMOTE else None
