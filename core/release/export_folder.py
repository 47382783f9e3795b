"""An export's folder. Exporting again replaces the export's own files there, and no others."""

from pathlib import Path

from crossworld.errors import InputError
from crossworld.release.reader import is_inside
from crossworld.system import files

_MOVE_IT = "Move it away, or give --out a new folder."


def earlier_files(out: Path, form: str) -> list[Path]:
    """The files of the export that `out` holds. Refuses a folder that has none of this form, and is not empty."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return []
    if not (record := out / _record_name(form)).is_file():
        raise InputError(f"{out} is not empty, and holds no export in this form. Give --out a new folder.")
    found = []
    for line in record.read_text("utf-8", "replace").splitlines():
        checksum, _, name = line.partition("  ")
        if is_inside(name) and (path := out / name).is_file():
            if files.checksum(path) != checksum:
                raise InputError(f"{path} has changed since it was exported. {_MOVE_IT}")
            found.append(path)
    return found


def put_in_place(draft: Path, out: Path, form: str, earlier: list[Path]) -> None:
    """Move the files of `draft` to `out`, in place of the `earlier` ones."""
    names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    if taken := next((out / name for name in names if (out / name).exists() and out / name not in earlier), None):
        raise InputError(f"{taken} is not of the earlier export. {_MOVE_IT}")
    record = _record_name(form)
    files.write(draft / record, "".join(f"{files.checksum(draft / name)}  {name}\n" for name in names))
    if not (out / record).exists():
        draft.replace(out)
        return
    for path in earlier:  # all of them first, so that a crash leaves no train of one split beside the test of another
        path.unlink()
    for name in (record, *names):
        (out / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(out / name)


def _record_name(form: str) -> str:
    """The file that lists an export's files, as `sha256sum` does."""
    return f".{form}.sha256"
