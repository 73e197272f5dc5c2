"""Work on the installation as a task of QGIS's, and QGIS's proxy for the programs that it starts."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from urllib.parse import quote

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsNetworkAccessManager, QgsTask
from qgis.PyQt.QtCore import QUrl, pyqtSignal
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery

from ..orf_engine.errors import Cancelled, OrfError
from ..orf_engine.runtime.progress import Progress
from .common import NAME

_STOP_SECONDS = 15


class Background(QgsTask):
    """Runs a function, which is given this task. `ended` follows on the main thread, however it ends."""

    logged = pyqtSignal(str)
    staged = pyqtSignal(str)
    ended = pyqtSignal()

    def __init__(self, description: str, work: Callable[[Background], object]) -> None:
        super().__init__(description, QgsTask.Flag.CanCancel)
        self.succeeded, self.error, self.over = False, "", False
        self._work, self._idle = work, threading.Event()
        self._idle.set()

    def start(self) -> None:
        """Hand the task to QGIS."""
        QgsApplication.taskManager().addTask(self)

    def stop(self) -> None:
        """Cancel, and wait until the work has cleared up after itself. `ended` is then not sent."""
        if not self.over:
            self.over = True
            self.cancel()
            self._idle.wait(_STOP_SECONDS)

    def engine_progress(self) -> Progress:
        """The engine's view of this task."""
        return Progress(self.logged.emit, self.logged.emit, lambda done: self.setProgress(100 * done), self.isCanceled)

    def run(self) -> bool:
        self._idle.clear()
        try:
            self._work(self)
            self.succeeded = True
        except Cancelled:
            pass
        except OrfError as error:
            self.error = str(error)
        except Exception as error:  # noqa: BLE001 - QGIS would drop it without a word
            self.error = f"{type(error).__name__}: {error}"
            self.logged.emit(traceback.format_exc())
        finally:
            self._idle.set()
        return self.succeeded

    def finished(self, result: bool) -> None:
        if self.error:
            QgsMessageLog.logMessage(self.error, NAME, Qgis.MessageLevel.Warning)
        if not self.over:
            self.over = True
            self.ended.emit()


def proxy_variables() -> dict[str, str]:
    """The proxy of Settings > Options > Network as environment variables, which keep its password off command lines."""
    manager = QgsNetworkAccessManager.instance()
    proxy = manager.fallbackProxy()
    if manager.useSystemProxy():  # Qt reads the system's proxy script, as pip cannot. The address is not contacted.
        found = QNetworkProxyFactory.systemProxyForQuery(QNetworkProxyQuery(QUrl("https://example.org")))
        proxy = next(iter(found), proxy)
    if not proxy.hostName() or proxy.type() == QNetworkProxy.ProxyType.NoProxy:
        return {}
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    address = f"{scheme}://{login}{proxy.hostName().rpartition('://')[2].rstrip('/')}:{proxy.port()}"
    direct = ",".join(QUrl.fromUserInput(url).host() for url in (*manager.noProxyList(), *manager.excludeList()) if url)
    variables = {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
    return variables | {name.upper(): value for name, value in variables.items()}
