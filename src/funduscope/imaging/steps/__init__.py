"""Enhancement steps, one a file.

A step's module holds `VERSION` and `apply(image, **settings)`, from 8-bit RGB to 8-bit RGB. A model
file names its steps with their versions, so a change to what a step computes needs a new version.
"""
