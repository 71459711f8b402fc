"""Changes to a batch of pictures, one a file, in torch so that they run on any device.

Each takes and returns N x 3 x H x W floats of 0 to 255, and draws its own strength for each picture
from torch's generator. None is in the colour or shape of a lesion, so none changes a grade.
"""
