"""The distinct layers of well-known networks, with their real channels and filters on a small image."""

from circle_recipes import Graph, Value, cases
from circle_recipes.families.production.layers import (
    CONV,
    DENSE,
    DEPTHWISE,
    FLOAT,
    HYBRID,
    INT8,
    TRANSPOSED,
    UINT8,
    convolution,
    dense,
    slides,
    transposed_convolution,
)
from circle_recipes.families.weighted.layers import Form
from circle_ref.model.graph import Shape

Layer = tuple[Shape, Shape, Shape, str, str]
"""The image, the input and output channels, the filter, the padding with the strides, and the activation."""

_CONVOLUTIONS: dict[str, Layer] = {
    "mobilenet_stem": ((1, 16, 16), (3, 32), (3, 3), "SAME-2", "RELU6"),
    "mobilenet_v1_pointwise": ((1, 4, 4), (128, 256), (1, 1), "SAME-1", "RELU6"),
    "mobilenet_v2_expand": ((1, 7, 7), (24, 144), (1, 1), "SAME-1", "RELU6"),
    "mobilenet_v2_project": ((1, 3, 3), (576, 96), (1, 1), "SAME-1", "NONE"),
    "mobilenet_v3_excite": ((1, 1, 1), (64, 240), (1, 1), "VALID-1", "NONE"),
    "mobilenet_classes": ((1, 1, 1), (32, 1001), (1, 1), "SAME-1", "NONE"),
    "resnet_stem": ((1, 12, 12), (3, 64), (7, 7), "VALID-2", "RELU"),
    "resnet_block": ((1, 4, 4), (64, 64), (3, 3), "SAME-1", "RELU"),
    "resnet_shortcut": ((1, 6, 6), (64, 128), (1, 1), "VALID-2", "NONE"),
    "resnet8_block": ((1, 16, 16), (16, 16), (3, 3), "SAME-1", "RELU"),
    "alexnet_stem": ((1, 9, 9), (3, 48), (11, 11), "VALID-4", "RELU"),
    "lenet": ((1, 8, 8), (6, 16), (5, 5), "VALID-1", "RELU"),
    "keyword_stem": ((1, 49, 10), (1, 64), (10, 4), "SAME-2", "RELU"),
    "person_stem": ((1, 48, 48), (1, 8), (3, 3), "SAME-2", "RELU6"),
    "yolo_stem": ((1, 12, 12), (3, 16), (6, 6), "VALID-2", "NONE"),
    "yolo_head": ((1, 5, 5), (64, 255), (1, 1), "SAME-1", "NONE"),
    "whisper_stem": ((1, 1, 30), (80, 48), (1, 3), "SAME-1x2", "NONE"),
    "wide_row": ((1, 2, 300), (4, 8), (3, 3), "SAME-1", "NONE"),
    "super_resolution_tail": ((1, 9, 9), (32, 1), (3, 3), "SAME-1", "NONE"),
}
_DEPTHWISE: dict[str, Layer] = {
    "mobilenet_first": ((1, 16, 16), (32, 32), (3, 3), "SAME-1", "RELU6"),
    "mobilenet_v1_last": ((1, 3, 3), (1024, 1024), (3, 3), "SAME-1", "RELU6"),
    "mobilenet_v2_strided": ((1, 14, 14), (96, 96), (3, 3), "SAME-2", "RELU6"),
    "mobilenet_v2_padded": ((1, 7, 7), (144, 144), (3, 3), "VALID-2", "RELU6"),
    "mobilenet_v3": ((1, 7, 7), (120, 120), (5, 5), "SAME-1", "RELU"),
    "efficientnet_strided": ((1, 8, 8), (240, 240), (5, 5), "SAME-2", "NONE"),
    "efficientnet_widest": ((1, 2, 2), (2304, 2304), (3, 3), "SAME-1", "NONE"),
    "convnext": ((1, 7, 7), (96, 96), (7, 7), "SAME-1", "NONE"),
    "keyword_block": ((1, 25, 5), (64, 64), (3, 3), "SAME-1", "RELU"),
    "micro_speech": ((1, 49, 40), (1, 8), (10, 8), "SAME-2", "RELU"),
    "person_stem": ((1, 48, 48), (1, 8), (3, 3), "SAME-2", "RELU6"),
    "conformer": ((1, 1, 20), (144, 144), (1, 31), "SAME-1", "NONE"),
    "face_embedding": ((1, 1, 1), (128, 128), (7, 7), "VALID-1", "NONE"),
    "wide_row": ((1, 2, 300), (16, 16), (3, 3), "SAME-1", "NONE"),
}
_TRANSPOSED: dict[str, Layer] = {
    "unet": ((1, 4, 4), (128, 64), (2, 2), "SAME-2", "NONE"),
    "dcgan": ((1, 4, 4), (64, 32), (4, 4), "SAME-2", "RELU"),
    "dcgan_image": ((1, 7, 7), (32, 1), (5, 5), "SAME-2", "NONE"),
    "fcn": ((1, 2, 2), (5, 5), (16, 16), "SAME-8", "NONE"),
    "vocoder": ((1, 1, 9), (32, 16), (1, 16), "SAME-1x8", "NONE"),
}
_DENSE = {
    "imagenet_classes": ((1, 64), 1000),
    "micro_speech": ((1, 4000), 4),
    "keyword_classes": ((1, 64), 12),
    "anomaly_encoder": ((1, 640), 128),
    "transformer_qkv": ((1, 12, 64), 192),
    "transformer_down": ((1, 7, 512), 64),
}


@cases([CONV], layer=_CONVOLUTIONS, form=FLOAT | INT8)
@cases([DEPTHWISE], layer=_DEPTHWISE, form=FLOAT | INT8)
@cases([CONV], layer=dict(list(_CONVOLUTIONS.items())[:4]), form=UINT8)
@cases([DEPTHWISE], layer=dict(list(_DEPTHWISE.items())[:4]), form=UINT8)
@cases([TRANSPOSED], layer=_TRANSPOSED, form=FLOAT | INT8)
def known_filter(g: Graph, op: str, layer: Layer, form: Form) -> Value:
    """A convolution of a well-known network."""
    image, channels, taps, slide, activation = layer
    if op == TRANSPOSED:
        return transposed_convolution(g, form, image, channels, taps, slides(slide)[slide], activation=activation)
    return convolution(g, op, form, image, channels, taps, slides(slide)[slide], activation=activation)


@cases(DENSE, layer=_DENSE, form=FLOAT | INT8 | HYBRID)
def known_matrix(g: Graph, layer: tuple[Shape, int], form: Form) -> Value:
    """A dense layer of a well-known network."""
    return dense(g, form, *layer, keep_num_dims=len(layer[0]) > 2, asymmetric_quantize_inputs=form.x != form.weights)
