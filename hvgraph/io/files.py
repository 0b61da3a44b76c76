"""Reading a file with errors that name it, and writing one whole or not at all."""

import hashlib
import os
import secrets
import struct
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from hvgraph.errors import HvgraphError, InputError, ModelError, suggest

PathName = str | os.PathLike[str]


def existing(path: PathName, error: type[HvgraphError] = InputError) -> Path:
    found = Path(path).expanduser()
    if not str(found).isascii():  # A Mac names files with accents apart from their letters.
        forms = (found, *(Path(unicodedata.normalize(form, str(found))) for form in ("NFC", "NFD")))
        found = next(filter(os.path.exists, forms), found)
    if not os.path.exists(found):  # noqa: PTH110 (It is false for a name that is too long.)
        folder = found.parent
        hint = suggest(found.name, [p.name for p in folder.iterdir()]) if folder.is_dir() else ""
        raise error(f"{path} does not exist. {hint if hint.startswith('Did') else ''}".strip())
    return found


def require_format(found: object, known: int) -> None:
    """Call it while `reading`, which names the file."""
    if found != known:
        raise ValueError(f"it is in format {found}, and this hvgraph reads {known}")


def require_figure(path: PathName) -> None:
    if not str(path).lower().endswith((".svg", ".png", ".pdf")):
        raise HvgraphError(f"Cannot write {path}: a figure is .svg, .png or .pdf.")


def require_html(path: PathName) -> None:
    if not str(path).lower().endswith((".html", ".htm")):
        raise HvgraphError(f"Cannot write {path}: a page's name ends in .html.")


@contextmanager
def reading(path: PathName, what: str, error: type[HvgraphError] = InputError) -> Iterator[Path]:
    """Decoders raise errors of every type on damaged files; here they all become one."""
    found = existing(path, error)
    try:
        yield found
    except Exception as cause:
        if isinstance(cause, HvgraphError) and not isinstance(cause, ModelError):
            raise
        reason = getattr(cause, "message", "") or str(cause).strip().partition("\n")[0]
        if isinstance(cause, LookupError | AttributeError | EOFError | struct.error) or (
            type(cause) is OSError and cause.errno is None
        ):
            reason = f"it is cut short or damaged ({reason})"
        if isinstance(cause, ValidationError):
            first = cause.errors()[0]
            reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise error(f"Cannot read {path} as {what}: {reason or type(cause).__name__}") from cause


@contextmanager
def replacing(path: PathName) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is complete and on disk."""
    target = Path(path).expanduser().resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{target.suffix[:20]}")
    try:
        partial.touch()
        mode = (target if target.is_file() else partial).stat().st_mode
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.chmod(mode)
        partial.replace(target)
    except OSError as cause:
        raise HvgraphError(f"Cannot write {path}: {cause.strerror or cause}.") from cause
    finally:
        if partial.parent.is_dir():
            partial.unlink(missing_ok=True)


def digest_of_file(path: PathName) -> bytes:
    """Empty if it cannot be read, which whoever decodes it will explain."""
    with suppress(OSError), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return b""


def new_file(out: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Enter it before the work, so that a folder that cannot be written is found at once."""
    if out.expanduser().exists() and not (overwrite and out.expanduser().is_file()):
        raise HvgraphError(
            f"{out} exists. Choose another name, or pass --overwrite (`overwrite=True`)."
        )
    return replacing(out)
