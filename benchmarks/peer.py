"""Grade photos with fastdrs at its fastest: MobileNetV2 at 224 px. Its weights do not affect its speed."""

import sys

from fastdrs.inference.pytorch import PyTorchPredictor
from fastdrs.models import build_model

predictor = PyTorchPredictor(build_model("mobilenet_v2", pretrained=False), img_size=224)
batch, paths = int(sys.argv[1]), sys.argv[2:]
for start in range(0, len(paths), batch):
    for prediction in predictor.predict_batch(paths[start : start + batch]):
        print(prediction.class_id)
