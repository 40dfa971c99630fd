"""What runs a network: onnxruntime on a CPU, torch on a GPU."""

import os

# onnxruntime reads this as it is imported, and otherwise reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
