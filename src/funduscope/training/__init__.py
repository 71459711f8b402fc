"""Training, calibration and export: the only place that knows torch."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
