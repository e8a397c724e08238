"""From an operator in a file to the name of its definition, its kernels and its option values."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from circle_ref.dispatch.custom_options import call_text, checked_options
from circle_ref.dispatch.declaration import Kernel, declared_kernels
from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.model import Operator, Options, schema

MEANINGLESS = {
    "DELEGATE": "it stands for a part of a graph that a runtime has handed to a delegate, not for a computation",
    "PLACEHOLDER_FOR_GREATER_OP_CODES": "it is an escape value that points to the wide code field, not an operator",
    "CONCAT_EMBEDDINGS": "no runtime has a kernel for it, and the schema does not say what its operands are",
}
"""The codes that are refused, and why."""

COMPILED = {
    "edgetpu-custom-op": "the Edge TPU compiler",
    "ethos-u": "Vela, for an Ethos-U",
    "DISPATCH_OP": "a compiler plugin of LiteRT",
    "NeutronGraph": "NXP's Neutron converter",
    "vsi-npu": "VeriSilicon's delegate",
}
"""The custom codes that hold an accelerator's machine code in place of a part of the graph, and what writes each."""

DISPATCHING = ("CUSTOM", "STABLEHLO_CUSTOM_CALL")
"""The codes whose meaning is looked up under a name that the operator carries."""

ENTRY_POINT_GROUP = "circle_ref.kernels"

_RESERVED = frozenset(
    {"AddV2", "All", "BatchMatMulV2", "BroadcastTo", "Erf", "FusedBatchNormV3", "MatMul", "MatrixBandPart"}
    | {"MaxPoolWithArgmax", "SplitV", "TFLite_Detection_PostProcess", "mhlo.erf"}
)
"""The shipped kernels that no entry point replaces. A name that is added here displaces users' kernels."""

_USER_KERNELS: dict[str, list[Kernel]] = {}
"""By custom code or call target. They are kept apart from the declared ones, which the suite and the docs describe."""

_uses_user_kernels = ContextVar("uses_user_kernels", default=True)


@contextmanager
def shipped_kernels_only() -> Iterator[None]:
    token = _uses_user_kernels.set(False)
    try:
        yield
    finally:
        _uses_user_kernels.reset(token)


def register(name: str, kernels: list[Kernel]) -> None:
    _USER_KERNELS[name] = kernels


def _custom_name(operator: Operator) -> str:
    if operator.name == "CUSTOM":
        return operator.code.custom_code or ""
    return call_text(operator, "call_target_name")


def definition_name(operator: Operator) -> str:
    return f"{operator.name}.{_custom_name(operator)}" if operator.name in DISPATCHING else operator.name


def kernels_of(operator: Operator) -> list[Kernel]:
    return _user_kernels_of(operator) or declared_kernels(definition_name(operator))


def _user_kernels_of(operator: Operator) -> list[Kernel]:
    if operator.name not in DISPATCHING or not _uses_user_kernels.get():
        return []
    name = _custom_name(operator)
    if name not in _RESERVED and name not in _USER_KERNELS:
        _load_entry_points()
    return _USER_KERNELS.get(name, [])


@cache
def _load_entry_points() -> None:
    """Import the installed packages' kernels.

    They replace no reserved or registered one, because the time of loading depends on the models seen so far.
    """
    from importlib.metadata import entry_points  # slow to import, and few models need it

    earlier = dict(_USER_KERNELS)
    try:
        for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: (entry.name, entry.value)):
            try:
                entry.load()
            except Exception as error:
                source = f"entry point {entry.name!r} ({entry.value}) of {ENTRY_POINT_GROUP}"
                raise UnsupportedError(f"{source} failed to load: {error!r}") from error
    finally:
        for name in _RESERVED:
            _USER_KERNELS.pop(name, None)
        _USER_KERNELS.update(earlier)


def why_not_executable(operator: Operator) -> str:
    if operator.name not in DISPATCHING:
        return f"{operator.name} ({MEANINGLESS[operator.name]})" if operator.name in MEANINGLESS else operator.name
    if not (name := _custom_name(operator)):
        return f"{operator.name} (the file gives it no name to look a kernel up by)"
    if name in COMPILED:
        return (
            f"{operator.name} {name!r} (it holds code that was compiled by {COMPILED[name]}; "
            "the model from before compilation is needed)"
        )
    return (
        f"{operator.name} {name!r} (register one with @circle_ref.custom_kernel({name!r}); "
        f"the commands find it through an entry point in the group {ENTRY_POINT_GROUP})"
    )


def options_of(operator: Operator) -> Mapping[str, Any]:
    """The operator's options. A missing table means the schema's defaults."""
    if operator.name == "CUSTOM":
        # A user's kernel decodes its options only if it takes any, since not every writer uses FlexBuffers.
        return {} if _user_kernels_of(operator) else checked_options(operator, kernels_of(operator)[0])
    table, options = schema.options_table_of(operator.name), operator.options
    if options is not None and options.table.startswith(schema.UNKNOWN):
        raise UnsupportedError(f"its option table {options.table} is not in the schema")
    if table is None or not schema.fields_of(table):
        return {}  # Tags of empty tables have shifted between schemas, and nothing depends on them.
    if options is None:
        return Options(table)
    if options.table != table:
        raise InvalidModelError(f"its options must be {table}, not {options.table}")
    for name, field in schema.fields_of(table).items():
        if field.enum and str(options[name]).startswith(schema.UNKNOWN):
            raise UnsupportedError(f"option {name} has the value {options[name]}, which is not in the schema")
    return options
