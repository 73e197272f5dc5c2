import base64
import http.server
import importlib
import io
import os
import sys
import tarfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from orf_engine.errors import Cancelled, OrfError
from orf_engine.installation import pip_step
from orf_engine.installation.pip_step import Request, install
from orf_engine.installation.processes import Python
from orf_engine.installation.store import Store
from orf_engine.runtime.progress import Progress

pytestmark = pytest.mark.slow


@pytest.fixture
def leaf(wheels):
    return Request(["orftest_leaf"], ["orftest_leaf"], wheels=wheels)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_the_hosts_packages_are_held_and_neither_copied_nor_changed(store, wheel, host, leaf):
    folder = host("orftest_base", "1.0")
    before, shown = contents(folder), []
    wheel("orftest_base", "2.0")
    wheel("orftest_extra", "1.0")
    wheel("orftest_leaf", "1.4", ["orftest_base>=1", "orftest_extra"], "import orftest_base, orftest_extra")
    wheel("orftest_leaf", "1.5", ["orftest_base>=2"])
    assert install(store, leaf, Progress(show=shown.append)) == {"orftest-leaf": "1.4", "orftest-extra": "1.0"}
    assert contents(folder) == before
    assert not list(store.root.rglob("orftest_base*"))
    assert shown == sorted(shown) and shown[-1] == 1
    store.activate()
    assert sys.path[-1] == str(store.current().folder)
    assert importlib.import_module("orftest_leaf").orftest_base.__version__ == "1.0"


def test_a_library_that_needs_another_version_of_a_held_one_is_refused(store, wheel, host, leaf):
    host("orftest_base", "1.0")
    wheel("orftest_base", "2.0")
    wheel("orftest_leaf", "1.5", ["orftest_base>=2"])
    with pytest.raises(OrfError, match="no set of wheels that fits"):
        install(store, leaf)
    assert not store.root.exists()


def test_affine_is_chosen_to_fit_an_old_attrs():
    assert pip_step._cautions({"attrs": "22.2.0"}) == ["affine<3"]
    assert pip_step._cautions({"attrs": "23.2.0"}) == pip_step._cautions({}) == []


def test_source_packages_are_never_built(store, wheels, leaf, tmp_path):
    script = f"open({str(tmp_path / 'built')!r}, 'w')".encode()
    with tarfile.open(wheels / "orftest_leaf-1.0.tar.gz", "w:gz") as archive:
        entry = tarfile.TarInfo("orftest_leaf-1.0/setup.py")
        entry.size = len(script)
        archive.addfile(entry, io.BytesIO(script))
    with pytest.raises(OrfError, match="no set of wheels"):
        install(store, leaf)
    assert not (tmp_path / "built").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [("raise ImportError('DLL load failed')", "DLL load failed"), ("import os; os._exit(70)", "crashed")],
)
def test_libraries_that_fail_their_trial_leave_the_earlier_ones_in_force(store, wheel, leaf, code, message):
    wheel("orftest_leaf", "1.0")
    install(store, leaf)
    before = contents(store.root)
    wheel("orftest_leaf", "2.0", code=code)
    with pytest.raises(OrfError, match=message):
        install(store, leaf)
    assert contents(store.root) == before
    assert "orftest_leaf" not in sys.modules


def test_a_cancel_ends_the_process_and_leaves_nothing(store, wheel, leaf):
    wheel("orftest_leaf", "1.0", code="print('loading'); import time; time.sleep(600)")
    log = []
    with pytest.raises(Cancelled):
        install(store, leaf, Progress(log.append, cancelled=lambda: "loading" in log))
    assert not store.root.exists()


def test_repair_replaces_damaged_files_and_remove_deletes_all(store, wheel, leaf, monkeypatch):
    monkeypatch.setenv("PIP_USER", "1")  # settings of the user's that would get in the way
    monkeypatch.setenv("PIP_REQUIRE_VIRTUALENV", "1")
    wheel("orftest_leaf", "1.0")
    install(store, leaf)
    store.activate()
    damaged = store.current().folder
    (damaged / "orftest_leaf" / "__init__.py").unlink()
    install(store, leaf)
    assert (store.current().folder / "orftest_leaf" / "__init__.py").exists() and not damaged.exists()
    store.remove()
    assert not store.root.exists() and sys.path == store.host_path()


@pytest.fixture
def server(wheels):
    """A package index on this computer that is also a proxy to itself, and answers only to those who log in."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(b'ana:p@ss').decode()}":
                return self.send_error(407)
            links = "".join(f'<a href="/{file.name}">{file.name}</a>' for file in wheels.iterdir()).encode()
            body = (wheels / self.path.rpartition("/")[2]).read_bytes() if self.path.endswith(".whl") else links
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "max-age=3600")  # as the real index does, so that pip downloads once
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            """Be quiet."""

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


def test_downloads_go_through_the_proxy_and_its_password_is_not_logged(store, wheel, leaf, server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{server}/simple")
    monkeypatch.setenv("PIP_TRUSTED_HOST", server)
    wheel("orftest_leaf", "1.0", code="import os; print(os.environ['HTTP_PROXY'])")
    with pytest.raises(OrfError, match="proxy"):
        install(store, replace(leaf, wheels=None, variables={"HTTP_PROXY": f"http://ana:wrong@{server}"}))
    log, stages = [], []
    request = replace(leaf, wheels=None, variables={"HTTP_PROXY": f"http://ana:p%40ss@{server}"})
    assert install(store, request, Progress(log.append), stages.append) == {"orftest-leaf": "1.0"}
    assert sum(stage.startswith("Downloading orftest-leaf") for stage in stages) == 1
    assert f"http://{server}" in log and not any("p%40ss" in line for line in log)


def test_a_folder_that_cannot_be_made_is_named(tmp_path, leaf):
    (tmp_path / "file").write_text("")
    with pytest.raises(OrfError, match="Cannot write to"):
        install(Store(tmp_path / "file" / "libraries"), leaf)


def test_a_program_has_ended_though_one_that_it_started_lives_on(tmp_path):
    waiting = (
        "import os, sys, time\nfor _ in range(600): os.path.exists(sys.argv[1]) and os._exit(0); time.sleep(0.1)\n"
    )
    waiting += "print('waited for')"
    start = "import subprocess as s, sys; s.Popen([sys.executable, '-c', *sys.argv[1:]], stdout=1); print('é', end='')"
    done = Python.find(sys.path).run(["-c", start, waiting, str(tmp_path / "stop")])
    (tmp_path / "stop").touch()
    assert done == (0, ["é"])


def test_python_is_found_when_the_executable_is_qgis(monkeypatch, tmp_path):
    program = tmp_path / "qgis-bin.exe"
    program.write_text("")
    monkeypatch.setattr(sys, "executable", str(program))
    python = Python.find(sys.path)
    assert Path(python.program).name.lower().startswith("python")
    assert python.run(["-c", "import sys; print('é', sys.version)"]).lines == [f"é {sys.version}"]


def test_the_command_for_another_computer_holds_numpy(store, leaf):
    assert f'"numpy=={importlib.import_module("numpy").__version__}"' in pip_step.download_command(store, leaf)


def committed(store, packages):
    with store.staging() as folder:
        (folder / "orftest_leaf.py").write_text("")
        store.commit(folder, packages)
    return folder


@pytest.mark.parametrize(("name", "packages"), [("numpy", {}), ("numba", {"numba": "0.1"})])
def test_libraries_are_not_loaded_after_qgis_has_changed_under_them(store, host, name, packages):
    folder = committed(store, {})
    assert store.changes() == []
    host(name, "99.0")
    folder = committed(store, packages) if packages else folder
    store.activate()
    assert store.changes() == [f"it now has {name} 99.0"]
    assert str(folder) not in sys.path


def test_another_version_of_python_is_noticed_and_keeps_its_libraries(store):
    committed(store, {})
    older = store.folder.rename(store.root / "3.9-win-amd64")
    assert store.current() is None and "Python" in store.changes()[0]
    committed(store, {})
    store.remove()
    assert list(older.rglob("orftest_leaf.py"))


def test_libraries_in_use_are_deleted_at_the_next_start(store):
    folder = committed(store, {})
    store.activate()
    importlib.import_module("orftest_leaf")
    store.remove()
    assert folder.exists() and store.current() is None
    del sys.modules["orftest_leaf"]
    store.sweep()
    assert not store.root.exists()


def test_what_a_crash_left_is_deleted_but_not_what_another_qgis_is_installing(store):
    crashed, busy = store.folder / "aaaaaa", store.folder / "bbbbbb"
    for folder in (crashed, busy):
        folder.mkdir(parents=True)
    os.utime(crashed, (time.time() - 10**6,) * 2)
    store.sweep()
    assert list(store.folder.iterdir()) == [busy]


@pytest.mark.parametrize("text", ["", "[]", '{"id": 3}', '{"id": "gone", "packages": {}, "beside": {}}'])
def test_a_damaged_record_counts_as_no_installation(store, text):
    store.folder.mkdir(parents=True)
    (store.folder / "current.json").write_text(text)
    store.activate()
    assert store.current() is None and sys.path == store.host_path()
