"""The record, in a folder of outputs, of what they are made from.

It is written before any output, and an output takes its name only when complete. So an output that exists
is finished, and was made as the record says.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from termsift.core.atomic import atomic_write, remove_drafts
from termsift.core.errors import TermsiftError
from termsift.core.replacing import check_no_store, check_replaceable
from termsift.files.shards.naming import Shard

MANIFEST = ".termsift-shards.json"
SCORES = ".termsift-scores"


def prepare_folder(
    folder: Path, shards: list[Shard], job: Mapping[str, Any], is_ranked: bool, force: bool
) -> list[Shard]:
    """The shards that have no output yet, once the folder is ready for them.

    `job` has the "model" and the "options". If `is_ranked`, every output depends on all the inputs. Outputs
    that were made in another way are refused. With `force`, all earlier outputs are removed.
    """
    inputs = {shard.name: _stamp(shard.input.path) for shard in shards}
    manifest = json.loads(json.dumps({**job, "inputs": inputs}, default=str))
    earlier = _read_manifest(folder)
    finished = {name for name in earlier["inputs"] if _is_file_inside(folder, name)}
    is_same_run = json.dumps(earlier) == json.dumps(manifest)  # The order of the inputs breaks ties.
    if finished and not force:
        _check_same_job(folder, earlier, manifest, finished, is_ranked and not is_same_run)
    for name in inputs.keys() - finished:
        check_replaceable(folder / name, lambda _: False, force)

    kept = set() if force else finished
    to_remove = (inputs.keys() | finished) - kept
    for name in to_remove:
        check_no_store(str(folder / name))
    for name in to_remove:
        (folder / name).unlink(missing_ok=True)
    if force or not is_same_run:
        remove_scores(folder)
    for parent in {folder, *((folder / name).parent for name in inputs)}:
        parent.mkdir(parents=True, exist_ok=True)
        remove_drafts(parent)
    with atomic_write(folder / MANIFEST) as stream:
        stream.write(json.dumps(manifest, indent=1).encode())
    return [shard for shard in shards if shard.name not in kept]


def remove_scores(folder: Path) -> None:
    if (folder / SCORES).exists():
        shutil.rmtree(folder / SCORES)


def _stamp(path: Path) -> dict[str, Any]:
    """What shows that an input is the same as before, without reading it."""
    status = path.stat()
    return {"path": str(path.resolve()), "bytes": status.st_size, "modified": status.st_mtime_ns}


def _read_manifest(folder: Path) -> dict[str, Any]:
    """The earlier record. If it is missing or damaged, no file in the folder counts as an output."""
    try:
        earlier = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        earlier = None
    is_whole = isinstance(earlier, dict) and isinstance(earlier.get("inputs"), dict)
    return earlier if is_whole else {"inputs": {}}


def _is_file_inside(folder: Path, name: str) -> bool:
    return (folder / name).is_file() and (folder / name).resolve().is_relative_to(folder.resolve())


def _check_same_job(
    folder: Path, earlier: dict[str, Any], manifest: dict[str, Any], finished: set[str], changes_cut: bool
) -> None:
    """Refuse to go on if the `finished` outputs are not those that this run would write."""
    changed = sorted(name for name in finished if earlier["inputs"][name] != manifest["inputs"].get(name))
    way_out = "Choose another folder, or remove them all and start again with `force=True`."
    if earlier.get("model") != manifest["model"]:
        raise TermsiftError(f"{folder} holds the outputs of another model. {way_out}")
    if earlier.get("options") != manifest["options"]:
        raise TermsiftError(f"{folder} holds outputs that were made with other options. {way_out}")
    if changes_cut:
        raise TermsiftError(f"{folder} holds the top rows of other inputs, whose cut differs. {way_out}")
    if changed:
        raise TermsiftError(
            f"{folder} holds outputs whose inputs have since changed or are not among these, such as "
            f"{changed[0]}. Delete those outputs to go on. {way_out.replace('Choose', 'Or choose')}"
        )
