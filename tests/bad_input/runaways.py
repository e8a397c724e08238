"""Tiny files that ask for far too much, each with the words that its refusal must hold."""

import struct
import zipfile

import flatbuffers

from circle_recipes import Graph
from circle_ref.formats import to_bytes
from circle_ref.model.graph import DimensionMetadata, IndexVector, Sparsity
from circle_ref.seeded import Stream

TERA = (2**20, 2**20)
JUST_UNDER = (2**16, 2**15 - 1)
QUICK, SLOW = {}, {}
"""By name: a function that writes the file, and the words. A slow one is refused only after some seconds of work."""


def model(words, group=QUICK):
    def declare(function):
        def write(path):
            g = Graph(Stream(0))
            path.write_bytes(to_bytes(g.case("", function(g)).model))

        group[function.__name__] = write, words
        return function

    return declare


def declared_input(g, shape):
    x = g.tensor("f32", shape)
    g.builder.inputs.append(x.index)
    return x


def filled(g, shape):
    return g.op("FILL", g.constant(shape), g.constant(1, "f32"), out="f32")


@model("(tensor_elements)")
def terabyte_input(g):
    return g.op("ABS", declared_input(g, TERA))


@model("(tensor_elements)")
def terabyte_constant(g):
    return g.op("ABS", g.tensor("f32", TERA, data=bytes(4)))


@model("(tensor_elements)")
def terabyte_variable(g):
    return g.op("ABS", g.tensor("f32", TERA, is_variable=True))


def sparse(g, shape, dtype="f32"):
    one_row = DimensionMetadata("SPARSE_CSR", 0, IndexVector((0, 1)), IndexVector((0,)))
    return g.op("DENSIFY", g.tensor(dtype, shape, data=bytes(4), sparsity=Sparsity((0, 1), (), (one_row, one_row))))


@model("(tensor_elements)")
def terabyte_sparse(g):
    return sparse(g, TERA)


@model("(tensor_elements)")
def fill(g):
    return filled(g, TERA)


@model("(tensor_elements)")
def tile(g):
    return g.op("TILE", g.input("f32", (1, 1)), g.constant(TERA))


@model("(tensor_elements)")
def pad(g):
    return g.op("PAD", g.input("f32", (1, 1)), g.constant([TERA, TERA]))


@model("(tensor_elements)")
def long_range(g):
    return g.op("RANGE", *(g.constant(each, "i64") for each in (0, 2**40, 1)))


@model("(tensor_elements)")
def broadcast_to(g):
    return g.op("BROADCAST_TO", g.input("f32", (1, 1)), g.constant(TERA))


@model("(tensor_elements)")
def resize_bilinear(g):
    return g.op("RESIZE_BILINEAR", g.input("f32", (1, 2, 2, 1)), g.constant(TERA))


@model("(tensor_elements)")
def resize_nearest(g):
    return g.op("RESIZE_NEAREST_NEIGHBOR", g.input("f32", (1, 2, 2, 1)), g.constant(TERA))


@model("(tensor_elements)")
def one_hot(g):
    on, off = g.constant(1, "f32"), g.constant(0, "f32")
    return g.op("ONE_HOT", g.input("i32", (512,)), g.constant(2**31 - 1), on, off, out="f32", axis=-1)


@model("(tensor_elements)")
def outer_sum(g):
    return g.op("ADD", filled(g, (2**20, 1)), filled(g, (1, 2**20)))


@model("(work)")
def input_just_under(g):
    return g.op("ABS", declared_input(g, JUST_UNDER))


@model("(work)")
def variable_just_under(g):
    return g.op("ABS", g.tensor("f32", JUST_UNDER, is_variable=True))


@model("(work)")
def sparse_just_under(g):
    return sparse(g, JUST_UNDER)


@model("(work)")
def fill_just_under(g):
    return filled(g, JUST_UNDER)


@model("too little memory")
def fill_within_the_limits(g):
    return filled(g, (2**15, 2**14))


@model("too little memory")
def output_within_the_limits(g):
    return g.tensor("f64", (2**14, 2**14), is_variable=True)


@model("(work)")
def huge_window(g):
    window = {"filter_height": 2**30, "filter_width": 2**30, "stride_h": 1, "stride_w": 1, "padding": "SAME"}
    return g.op("MAX_POOL_2D", filled(g, (1, 2**20, 1, 1)), **window)


@model("(work)")
def huge_convolution(g):
    image = filled(g, (1, 1000, 1000, 1))
    return g.op("CONV_2D", image, image, None, stride_h=1, stride_w=1, padding="SAME")


@model("(work)")
def huge_product(g):
    return g.op("BATCH_MATMUL", filled(g, (128, 1, 64, 1024)), filled(g, (1, 128, 1024, 64)))


@model("(work)", SLOW)
def huge_recurrence(g):
    weights, state = filled(g, (1024, 1024)), g.tensor("f32", (256, 1024), is_variable=True)
    x, bias = filled(g, (400, 256, 1)), filled(g, (1024,))
    return g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, filled(g, (1024, 1)), weights, bias, state, time_major=True)


@model("rank 100000")
def huge_rank(g):
    return g.op("BROADCAST_TO", g.input("f32"), g.op("FILL", g.constant([100_000]), g.constant(1)))


def endless(g, step, also=lambda _: None):
    condition, body = g.subgraph(), g.subgraph()
    condition.input("i32")
    also(body)
    subgraphs = {
        "cond_subgraph_index": condition.returns(condition.constant(True, "bool")),
        "body_subgraph_index": body.returns(body.op("ADD", body.input("i32"), body.constant(step))),
    }
    return g.op("WHILE", g.input("i32"), **subgraphs)


@model("never ends")
def idle_loop(g):
    return endless(g, 0)


@model("(loop_iterations)", SLOW)
def counting_loop(g):
    return endless(g, 1)


@model("(work)", SLOW)
def loop_around_a_large_fill(g):
    return endless(g, 1, lambda body: filled(body, (1000, 1000)))


@model("(nesting)")
def calls_itself(g):
    return g.op("CALL", g.input("f32"), subgraph=0)


@model("(loop_iterations)", SLOW)
def doubling_chain(g):
    last = g.subgraph()
    index = last.returns(last.input("f32"))
    for _ in range(50):
        link = g.subgraph()
        index = link.returns(link.op("CALL", link.op("CALL", link.input("f32"), subgraph=index), subgraph=index))
    return g.op("CALL", g.input("f32"), subgraph=index)


def shared_tables(path):
    """A thousand subgraphs are one table, whose thousand tensors are one table too."""
    builder = flatbuffers.Builder()
    builder.StartObject(0)
    table = builder.EndObject()
    for slot in (0, 2):  # a subgraph's tensors, and then the model's subgraphs
        builder.StartVector(4, 1000, 4)
        for _ in range(1000):
            builder.PrependUOffsetTRelative(table)
        vector = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        table = builder.EndObject()
    builder.Finish(table, b"CIR0")
    path.write_bytes(builder.Output())


@model("(work)")
def shared_buffer(g):
    """Many sparse tensors, each within the limits, expand the same four bytes."""
    return [sparse(g, (2**12, 2**13), "i8") for _ in range(64)]


def zip_bomb(path):
    """Eight entries that each declare 2 GB."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("metadata/MANIFEST", *"abcdefg"):
            archive.writestr(name, bytes(12345))
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 12345), struct.pack("<I", 2**31)))


QUICK["shared_tables"] = shared_tables, "point at the same bytes"
QUICK["zip_bomb"] = zip_bomb, "(zip_bytes)"
