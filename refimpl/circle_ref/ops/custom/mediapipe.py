"""MediaPipe's transposed convolution, pooling with indices and unpooling. Their options are structs of int32."""

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Array, Operand, Real, TensorSpec, Weights, kernel
from circle_ref.errors import UnsupportedError, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT32
from circle_ref.quantization.activation import Activation, activate
from circle_ref.shapes import require_rank, require_shape
from circle_ref.windows import Window, scatter, windows_of

_MEDIAPIPE = "MediaPipe's CPU kernel"
_STRIDED = {"padding": {1: "SAME", 2: "VALID"}, "stride_w": None, "stride_h": None}
_FILTERED = _STRIDED | {"filter_width": None, "filter_height": None}
_ACTIVATED = _FILTERED | {"fused_activation_function": {0: "NONE", 1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6"}}


@kernel("CUSTOM.Convolution2DTransposeBias", types=FLOAT32, accuracy=DOT_PRODUCT, source=_MEDIAPIPE, struct=_STRIDED)
def transposed_convolution_with_bias(
    x: Real, weights: Weights, bias: Weights, *, window: Window, output: TensorSpec
) -> Real:
    """TRANSPOSE_CONV of x [N, H, W, I] with weights [O, height, width, I] and a bias [O].

    The options are `padding` (1 for SAME, 2 for VALID), `stride_w` and `stride_h`, as little-endian int32.

    Several output sizes fit one input. The output has the height that its tensor declares, as in XNNPACK, if a CONV_2D
    over that height has H windows. Otherwise it has MediaPipe's: `(H - 1) * stride + height` for VALID, and
    `(H - 1) * stride + min(height, (H - 1) % stride + 1)` for SAME. The same holds for the width.
    """
    require_rank(x, "the input", 4)
    require_rank(weights, "the weights", 4)
    require_shape(bias, "the bias", weights.shape[:1])
    declared = output.tensor.shape if len(output.tensor.shape or ()) == 4 else None
    axes = zip(x.shape[1:3], weights.shape[1:3], window.strides, (declared or (0,) * 4)[1:3], strict=True)
    shape = np.array([len(x), *(_transposed_size(window.padding, *axis) for axis in axes), len(weights)])
    return scatter(x, weights.astype(np.float64), window, shape) + bias


def _transposed_size(padding: str, positions: int, taps: int, stride: int, declared: int) -> int:
    last_start, least_reach = (positions - 1) * stride, 1 if padding == "SAME" else taps
    if 0 <= declared - last_start - least_reach < stride:
        return declared
    return last_start + (min(taps, (positions - 1) % stride + 1) if padding == "SAME" else taps)


@kernel("CUSTOM.MaxPoolingWithArgmax2D", types=FLOAT32, source=_MEDIAPIPE, struct=_ACTIVATED)
def max_pooling_with_argmax(
    x: Real, *, window: Window, filter_height: int, filter_width: int, fused_activation_function: Activation
) -> tuple[Real, Array]:
    """MAX_POOL_2D of x [N, H, W, C], and where each maximum first stands in its window, for MaxUnpooling2D.

    The options are `padding` (1 for SAME, 2 for VALID), `stride_w`, `stride_h`, `filter_width`, `filter_height` and
    `fused_activation_function`, as little-endian int32. NaN counts as the greatest value.

    An index is the FLOAT32 `row * filter_width + column + 0.1`. XNNPACK encodes it in another way, so runtimes agree
    only on what MaxUnpooling2D makes of it.
    """
    windows = windows_of(x, window, (filter_height, filter_width), -np.inf)
    taps = windows.reshape(*windows.shape[:3], filter_height * filter_width, x.shape[3])
    indices = taps.argmax(axis=3).astype(np.float32) + np.float32(0.1)
    return activate(taps.max(axis=3), fused_activation_function), indices


@kernel("CUSTOM.MaxUnpooling2D", types=FLOAT32, source=_MEDIAPIPE, struct=_FILTERED)
def max_unpooling(x: Real, indices: Operand, *, window: Window, filter_height: int, filter_width: int) -> Real:
    """Turn each element of x [N, H, W, C] into a window of zeros, with the element at the place that its index names.

    The options and the FLOAT32 indices are those of MaxPoolingWithArgmax2D. An index's fraction is dropped. The strides
    must equal the window's sizes, so the result is [N, H * filter_height, W * filter_width, C] with either padding.
    """
    require_rank(x, "the input", 4)
    require_shape(indices.values, "the indices", x.shape)
    if indices.spec.label != "f32":
        raise UnsupportedError(f"only MediaPipe's form with FLOAT32 indices is defined, not {indices.spec.type}")
    if window.strides != (filter_height, filter_width):
        raise UnsupportedError(f"strides {list(window.strides)} differ from the window {[filter_height, filter_width]}")
    batch, height, width, channels = x.shape
    shape = checked_shape((batch, height * filter_height, width * filter_width, channels))
    places = np.trunc(indices.real)
    require_defined(((places >= 0) & (places < filter_height * filter_width)).all(), "an index is outside its window")
    rows, columns = np.divmod(places.astype(np.int64), filter_width)
    n, h, w, c = np.ix_(*map(range, x.shape))
    y = np.zeros(shape)
    y[n, h * filter_height + rows, w * filter_width + columns, c] = x
    return y
