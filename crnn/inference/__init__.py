"""Reading images with a trained model, without torch."""

import os

# onnxruntime reads this as it is imported, and otherwise reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
