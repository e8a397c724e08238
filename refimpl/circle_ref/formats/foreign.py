"""Reading files that other programs wrote, so that whatever is wrong with one becomes a `CircleError`."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from circle_ref.atomic import replacing
from circle_ref.errors import CircleError, InvalidInputError, LimitError, MalformedFileError
from circle_ref.limits import active_limits


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Put the file's name on every error of the block, and blame the file for those that a library raises."""
    try:
        yield
    except CircleError as error:
        raise type(error)(error.message, ", ".join(filter(None, [str(name), error.place]))) from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InvalidInputError(f"cannot read it: {error.strerror}", str(name)) from error
    except KeyError as error:
        raise MalformedFileError(f"not a readable {kind}: it lacks {error}", str(name)) from error
    except MemoryError as error:
        raise LimitError("its contents do not fit in memory", str(name)) from error
    except Exception as error:  # zipfile, its codecs, NumPy and h5py raise a dozen unrelated types for damaged files
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise MalformedFileError(f"not a readable {kind}: {reason}", str(name)) from error


def open_zip(file: BinaryIO) -> zipfile.ZipFile:
    """The archive, if its entries stay within the limit. zipfile never yields more than an entry's stated size."""
    with ExitStack() as on_failure:
        archive = on_failure.enter_context(zipfile.ZipFile(file))
        size, limit = sum(entry.file_size for entry in archive.infolist()), active_limits().zip_bytes
        if size > limit:
            raise LimitError(f"the archive expands to {size} bytes, over the limit of {limit} (zip_bytes)")
        # The other codecs expand a whole read at once, before zipfile cuts it to the stated size.
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.infolist()):
            raise MalformedFileError("the entries of an archive must be stored or deflated")
        on_failure.pop_all()
    return archive


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write several files, none of which takes an old one's place until all are complete."""
    with ExitStack() as drafts:
        for path, data in contents.items():
            with drafts.enter_context(replacing(path)) as file:  # closes the draft, which waits for the others
                file.write(data)
