import gc
import os
import signal
import sys
import threading
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from . import options
from .options import say


def review(
    model: options.Model,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    device: options.Device = "auto",
) -> None:
    """Sort a pile by eye in the browser. Without DATA, it is the last pile."""
    if not find_spec("torch"):  # which only the learner's process imports
        raise ModuleNotFoundError(name="torch")
    from ..review import ReviewApp

    source = options.open_source(data, views, edges) if data or views or edges else None
    stated = options.stated(value_range, bands, frame)
    with ReviewApp(model, source, port=port, device=device, verbose=True, **stated) as app:
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        sys.setswitchinterval(0.001)  # SQLite gives up the GIL at each row, and waits for it
        gc.freeze()
        gc.set_threshold(100_000)  # accepting a whole cluster makes that many objects
        say(f"Review at {app.address}")
        if "SSH_CONNECTION" in os.environ:
            say(f"On your own computer, first run: ssh -N -L {app.port}:127.0.0.1:{app.port} HOST")
        elif browser:
            app.open_browser()
        say("Each answer is kept as you give it. Press Ctrl-C to stop.")
        while not stopping.wait(0.25):  # a signal that another thread receives wakes no wait
            pass
