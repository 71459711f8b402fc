"""One photo: the model file and its networks, and the findings that they give."""
