"""The CTC loss: torch's side of the kernels in crnn/ext/loss."""

from crnn.model.ctc.loss import ctc_loss

__all__ = ["ctc_loss"]
