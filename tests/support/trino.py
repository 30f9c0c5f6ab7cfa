"""A real Trino cluster of two nodes, on loopback."""

import os
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.servers import execute, free_port, program, wait_for

CATALOGS = ("memory", "tpch")


class Cluster:
    def __init__(self, port):
        self.port = port

    @classmethod
    @contextmanager
    def running(cls):
        prefix = Path(program("trino-server", "trino-server from conda-forge")).resolve().parents[1]
        environment = os.environ | {"PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"}
        cluster = cls(free_port())
        with tempfile.TemporaryDirectory(prefix="rocmon-") as folder, ExitStack() as nodes:
            for name, port in ("coordinator", cluster.port), ("worker", free_port()):
                home = cluster._configure(Path(folder, name), prefix, port)
                command = ["sh", prefix / "bin" / "trino-server", "run"]
                command += ["--etc-dir", home / "etc", "--data-dir", home / "data"]
                log = nodes.enter_context((home / "log").open("w"))
                node = nodes.enter_context(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
                nodes.callback(node.kill)
            active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
            wait_for(lambda: execute(cluster.url(), active) == [(2,)], seconds=300, ignoring=Exception)
            yield cluster

    def url(self, schema="default"):
        return f"trino://rocmon@127.0.0.1:{self.port}/memory/{schema}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex[:12]}"
        execute(self.url(), f"CREATE SCHEMA {name}")
        return self.url(name)

    def _configure(self, home, prefix, port):
        (home / "etc" / "catalog").mkdir(parents=True)
        (home / "plugin").mkdir()
        is_coordinator = port == self.port
        files = {
            "node.properties": [
                *("node.environment=test", f"node.id={home.name}", f"plugin.dir={home}/plugin"),
                *("node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1"),
            ],
            "config.properties": [
                *(f"coordinator={str(is_coordinator).lower()}", f"http-server.http.port={port}"),
                f"discovery.uri=http://127.0.0.1:{self.port}",
            ],
            "jvm.config": ["-Xmx1G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"],
        }
        for catalog in CATALOGS:
            (home / "plugin" / catalog).symlink_to(prefix / "opt" / "trino-server" / "plugin" / catalog)
            files[f"catalog/{catalog}.properties"] = [f"connector.name={catalog}"]
        for name, lines in files.items():
            (home / "etc" / name).write_text("\n".join(lines))
        return home
