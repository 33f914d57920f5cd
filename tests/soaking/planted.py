"""python -m tests.soaking.planted FAULT serve ...: a server with a fault in it."""

import logging
import os
import sys
import threading
import uuid
from pathlib import Path

from vicinal.cli import main
from vicinal.server.registry import Registry
from vicinal.values.job import Job

kept = []
first_seen = {}


def after(method, then):
    """`then` gets the registry, the model's name and the result, and gives the result."""
    sound = getattr(Registry, method)
    setattr(Registry, method, lambda self, name, *rest: then(self, name, sound(self, name, *rest)))


def leak(registry, _name, version):
    kept.append((b"x" * 2**25, Path(os.devnull).open(), Path(os.devnull).open()))  # noqa: SIM115
    for _ in range(6):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    Path(registry._store.location, uuid.uuid4().hex).write_bytes(bytes(3 * 2**20))
    return version


def fail_on_malformed(_registry, name, model):
    assert name != "classes"
    return model


match sys.argv.pop(1):
    case "stale":
        after("get", lambda _, name, model: first_seen.setdefault(name, model))
    case "forgets-request-ids":
        write = Registry.write
        Registry.write = lambda self, name, plan, _request_id: write(self, name, plan, "")
    case "fails":
        after("get", fail_on_malformed)
    case "fails-unlogged":
        after("get", fail_on_malformed)
        logging.Logger.error = lambda *_, **__: None
    case "ignores-deadlines":
        Job.check = lambda _: None
    case "hangs":
        after("write", lambda *_: threading.Event().wait())
    case "leaks":
        after("drop", leak)
sys.exit(main())
