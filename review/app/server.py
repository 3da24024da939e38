"""The review's local web server."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn

from ...core.answers.last_pile import in_run_folder, last_pile
from ...core.errors import ServerError
from ...core.inputs.levels import ValueRange
from ...core.inputs.reading import Bands, Stated
from ...core.model.model_folder import StrPath, read_manifest
from ...core.model.runtime import DeviceName
from ...core.sources.reader import Data, open_data
from .desk import Desk
from .order import Order
from .routes import application

HOST = "127.0.0.1"


class ReviewApp:
    """Serves the page within a `with` block, at `address`. It takes `Review`'s arguments."""

    address: str

    def __init__(
        self,
        model: StrPath,
        data: Data | None = None,
        *,
        port: int = 0,
        device: DeviceName = "auto",
        value_range: ValueRange | None = None,
        bands: Bands | None = None,
        frame: int | str | None = None,
        verbose: bool = False,
    ) -> None:
        read_manifest(model)
        self.port, self._model = port, Path(model).absolute()
        self._source = source = last_pile(model) if data is None else open_data(data)
        stated = Stated.of(value_range, bands, frame)
        self._order = Order(self._model, source.opened_as or source, device, stated, verbose)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                listener = stack.enter_context(socket.create_server((HOST, self.port)))
            except OSError as error:
                raise ServerError(
                    f"Cannot listen on port {self.port}. Choose another, or 0 for any free one."
                ) from error
            desk, token = Desk(self._order, self._source), secrets.token_urlsafe(18)
            stack.callback(desk.close)
            desk.open()
            config = uvicorn.Config(
                application(desk, token),
                ws="websockets-sansio",
                ws_per_message_deflate=False,
                lifespan="off",
                proxy_headers=False,
                log_config=None,
                access_log=False,
            )
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()

            def stop() -> None:
                server.should_exit = True
                desk.close()  # first, or an errand would be waited for
                thread.join()

            stack.callback(stop)
            self.port = listener.getsockname()[1]
            self.address, self._stack = f"http://{HOST}:{self.port}/{token}/", stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def open_browser(self) -> None:
        """By way of a private file, since other users can read a browser's command line."""
        folder = in_run_folder(self._model, "open").parent
        with tempfile.NamedTemporaryFile("w", suffix=".html", dir=folder, delete=False) as file:
            self._stack.callback((path := Path(file.name)).unlink, missing_ok=True)
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={self.address}">')
        threading.Thread(target=webbrowser.open, args=[path.as_uri()], daemon=True).start()
