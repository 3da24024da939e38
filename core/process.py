"""Settings for dcspc's own processes. A program that imports dcspc keeps its own."""

import atexit
import gc
import logging
import os
import sys
import warnings
from contextlib import suppress

MACOS_OPEN_MAX = 10240  # it refuses more, though its hard limit reads as infinite


def quieten_decoders() -> None:
    """Silence remarks on damaged metadata. What harms a picture is that picture's error."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for library in ("imagecodecs", "tifffile"):
        logging.getLogger(library).addHandler(logging.NullHandler())


def keep_pictures_in_one_block() -> None:
    """Have a large picture mapped by itself, and so truly freed. Pillow reads this on import."""
    os.environ.setdefault("PILLOW_BLOCK_SIZE", "1024m")


def exit_without_collecting() -> None:
    """Skip the last garbage collection, which takes a second once torch is loaded."""

    @atexit.register
    def leave() -> None:
        gc.freeze()
        # All has been said by now, and triton would list what is left as leaks.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def allow_many_open_files() -> None:
    """Raise the usual 1,024, or 256 on macOS, which would run out before the connections do."""
    if sys.platform != "win32":
        import resource

        usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MACOS_OPEN_MAX if most == resource.RLIM_INFINITY else most
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, wanted), most))
