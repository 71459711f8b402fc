"""Knowing a DICOM photo again in another file. Sending one by C-STORE rewrites its header."""

import hashlib
import io

from funduscope.domain.tags import Tags


def dicom_fingerprint(content: bytes, tags: Tags) -> str | None:
    """A hash of the picture, its UID, its patient's id and its eye, or None if it has no DICOM picture.

    The UID alone will not do: some cameras use one twice, and keep it when they correct the patient.
    """
    if tags.dicom is None:
        return None
    from funduscope.imaging.dicom_header import parsed  # pydicom is slow to import

    try:
        with parsed(io.BytesIO(content)) as dataset:
            digest = hashlib.sha256(dataset.PixelData)
    except Exception:  # a damaged file is known by its bytes alone
        return None
    digest.update(ascii((tags.dicom.instance_uid, tags.patient and tags.patient.key, tags.eye)).encode())
    return digest.hexdigest()
