"""Picture files that Pillow alone cannot write."""

import io

import numpy as np
import pillow_heif
import tifffile
from helpers import dicom, saved
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate


def gap(pixels, expected):
    return np.abs(pixels.astype(int) - expected).mean()


def tiff(samples, planar=False, **options):
    if planar:
        samples, options = samples.transpose(2, 0, 1), options | {"planarconfig": "separate"}
    tifffile.imwrite(stream := io.BytesIO(), samples, photometric="rgb", **options)
    return stream.getvalue()


def as_heic(*frames, **options):
    file = pillow_heif.HeifFile()
    for frame in frames:
        file.add_from_pillow(Image.fromarray(frame))
    file.save(stream := io.BytesIO(), quality=-1, chroma=444, enc_params={"preset": "ultrafast"}, **options)
    return stream.getvalue()


def dicom_of_stream(pixels, stream, colours, syntax=uid.JPEGBaseline8Bit, **tags):
    file = dicom(pixels, PhotometricInterpretation=colours, **tags)
    file.file_meta.TransferSyntaxUID, file.PixelData = syntax, encapsulate([stream])
    return saved(file)
