"""Training the network for maps: lesions, vessels, disc and fovea."""
