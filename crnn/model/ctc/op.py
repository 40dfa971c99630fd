"""Joins the passes to autograd: as registered operators, and directly for plain eager calls."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import has_torch_function_unary

from crnn.model.ctc import devices, passes
from crnn.model.ctc.job import real_type
from crnn.model.ctc.passes import Lengths, Options


def apply(
    scores: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    options: Options,
) -> Tensor:
    loss: Tensor
    if _is_plain(scores):
        loss = _Direct.apply(scores, (targets, input_lengths, target_lengths, options))
    else:
        lengths = torch.as_tensor(input_lengths), torch.as_tensor(target_lengths)
        loss, _ = forward_op(scores, targets, *lengths, *options)
    return loss


def _is_plain(tensor: Tensor) -> bool:
    """Whether nothing is tracing or intercepting the operations on this tensor."""
    return not (
        torch.compiler.is_compiling()
        or type(tensor) is not Tensor
        or tensor.is_meta
        or has_torch_function_unary(tensor)
    )


# A CUDA graph would replay the labels of the step that it recorded.
@torch.library.custom_op("crnn::ctc_loss", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def forward_op(
    scores: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    for_gradient: bool = True,
) -> tuple[Tensor, Tensor]:
    kernels = devices.kernels_for(scores.device, scores.dtype)
    options = Options(blank, reduction, zero_infinity, for_gradient)
    return passes.forward(
        kernels, scores, targets, input_lengths, target_lengths, options, traced=True
    )


@forward_op.register_fake
def _forward_shapes(
    scores: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    for_gradient: bool = True,
) -> tuple[Tensor, Tensor]:
    shape = (scores.shape[1],) if reduction == "none" else ()
    size = passes.saved_bytes(scores, targets.numel(), devices.saved_cell(scores.device))
    loss = scores.new_empty(shape, dtype=real_type(scores))
    return loss, scores.new_empty(size, dtype=torch.uint8)


def _gradient(
    scores: Tensor, saved: Tensor, upstream: Tensor, blank: int, reduction: str
) -> Tensor:
    kernels = devices.kernels_for(scores.device, scores.dtype)
    return passes.backward(kernels, scores, saved, upstream, blank, reduction)


backward_op = torch.library.custom_op("crnn::ctc_loss_backward", _gradient, mutates_args=())


@backward_op.register_fake
def _backward_shape(scores: Tensor, *_: Any) -> Tensor:
    return scores.new_empty(scores.shape)


def _backward(ctx: Any, upstream: Tensor) -> Tensor:
    options: Options = ctx.options
    if not options.for_gradient:
        raise RuntimeError("crnn::ctc_loss was called with for_gradient=False")
    # Under create_graph, the operator refuses a second derivative that would else be silently 0.
    direct = _is_plain(upstream) and not torch.is_grad_enabled()
    gradient = _gradient if direct else backward_op
    scores, saved = ctx.saved_tensors
    return gradient(scores, saved, upstream, options.blank, options.reduction)


def _keep_for_op(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(inputs[0], output[1])
    ctx.options = Options(*inputs[4:])


def _backward_of_op(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return _backward(ctx, upstream), *[None] * 7


forward_op.register_autograd(_backward_of_op, setup_context=_keep_for_op)


class _Direct(torch.autograd.Function):
    """The operators without the dispatcher, which takes as long as a batch of words does."""

    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, arguments: tuple[Tensor, Lengths, Lengths, Options]
    ) -> Tensor:
        kernels = devices.kernels_for(scores.device, scores.dtype)
        loss, saved = passes.forward(kernels, scores, *arguments)
        ctx.save_for_backward(scores, saved)
        ctx.options = arguments[-1]
        return loss

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return _backward(ctx, upstream), None
