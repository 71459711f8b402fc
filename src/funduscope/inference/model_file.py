"""The model file: one zip that holds a card and its networks."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pydantic

from funduscope.errors import ModelError
from funduscope.files import replacing
from funduscope.inference.card import FORMAT, Card, Gate, Maps

BUNDLED = Path(__file__).parent.parent / "bundled"
GRADER, GATE, MAPS = "grader.onnx", "gate.onnx", "maps.onnx"
WEIGHTS, TRAINED_ON, CALIBRATED_ON = "weights.safetensors", "trained-on.bin", "calibrated-on.bin"
OPTIONAL = (WEIGHTS, TRAINED_ON, CALIBRATED_ON)
"""The members that grading never reads."""
HALF_PRECISION = ".half"
"""In a graph, the end of the name of each weight that is stored so."""
_KEY_BYTES = 8
MAX_BYTES = 1_000_000_000
_MAX_CARD_BYTES = 10_000_000


@dataclass(frozen=True)
class ModelFile:
    card: Card
    members: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def open(cls, path: str | os.PathLike[str] | None = None, *, without: Collection[str] = ()) -> Self:
        """Read a model file, or that of a run folder.

        Args:
            path: With none, the bundled model is read.
            without: Members to leave unread, for a quicker start. The result is then not fit to save.
        """
        path = BUNDLED / "model.zip" if path is None else Path(path)
        if path.is_dir():
            path /= "model.zip"
        try:
            with zipfile.ZipFile(path) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
                if sum(sizes.values()) > MAX_BYTES or sizes.get("card.json", 0) > _MAX_CARD_BYTES:
                    raise ModelError(
                        f"The model file {path} is past the limit of 1 GB unpacked (10 MB for its card)."
                    )
                card = _read_card(archive.read("card.json"), path)
                networks = [GRADER, GATE, MAPS] if card.maps else [GRADER, GATE]
                names = networks + [name for name in OPTIONAL if name in sizes]
                return cls(card, {name: archive.read(name) for name in names if name not in without})
        except (FileNotFoundError, PermissionError) as error:
            raise ModelError(
                f"The model file {path} cannot be opened: {str(error.strerror).lower()}."
            ) from error
        except KeyError as error:
            raise ModelError(f"The model file {path} is incomplete. {error.args[0]}.") from error
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
            raise ModelError(f"The model file {path} is damaged, cut short or no model file.") from error

    def save(self, path: Path) -> None:
        # Stored as they are: weights barely compress, and unpacking them would slow every start.
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in {
                "card.json": self.card.model_dump_json(indent=1).encode(),
                **dict(sorted(self.members.items())),
            }.items():
                archive.writestr(zipfile.ZipInfo(name), data)

    def digest(self) -> str:
        """Changes whenever anything in the file does."""
        digest = hashlib.sha256(self.card.model_dump_json().encode())
        for name in sorted(self.members):
            digest.update(self.members[name])
        return digest.hexdigest()

    def stamped(self) -> Self:
        """With a version that ends in a mark of the content, so that two models never share a label."""
        release = self.card.version.partition("+")[0]
        bare = replace(self, card=self.card.model_copy(update={"version": release, "figures": ()}))
        version = f"{release}+{bare.digest()[:6]}"
        return replace(self, card=self.card.model_copy(update={"format": FORMAT, "version": version}))

    def with_part(self, member: str, graph: bytes, settings: Gate | Maps) -> Self:
        """With another gate or maps network."""
        card = self.card.model_copy(update={member.removesuffix(".onnx"): settings})
        return replace(self, card=card, members={**self.members, member: graph}).stamped()

    def without(self, *members: str) -> Self:
        """A lighter copy, for a process that needs no more. It is not fit to save."""
        return replace(
            self, members={name: data for name, data in self.members.items() if name not in members}
        )

    def trained_on(self) -> set[bytes]:
        """The `photo_key` of every photo that the grader was fitted to."""
        return self._photo_keys(TRAINED_ON)

    def calibrated_on(self) -> set[bytes]:
        """The `photo_key` of every photo that the calibration and the thresholds were fitted to."""
        return self._photo_keys(CALIBRATED_ON)

    def _photo_keys(self, member: str) -> set[bytes]:
        keys = self.members.get(member, b"")
        return {keys[start : start + _KEY_BYTES] for start in range(0, len(keys), _KEY_BYTES)}

    def require_icdr(self) -> None:
        if self.card.scale != "icdr":
            raise ModelError(
                f"The model {self.card.label} does not grade on the ICDR scale, which referral needs."
            )

    def require_clinical(self) -> None:
        """Refuse a model that reports must not rest on."""
        self.require_icdr()
        if self.card.calibration is None:
            raise ModelError(
                f"The model {self.card.label} is uncalibrated; run `funduscope calibrate` on it first."
            )


def photo_key(sha256: str) -> bytes:
    return bytes.fromhex(sha256)[:_KEY_BYTES]


def _read_card(text: bytes, path: Path) -> Card:
    content = json.loads(text)
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ModelError(
            f"The model file {path} has format {version}, newer than this release reads; upgrade Funduscope."
        )
    try:
        return Card.model_validate(content)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
        where = ".".join(map(str, error["loc"])) or "card.json"
        raise ModelError(f"The card in {path} cannot be used ({where}: {error['msg']}).") from errors
