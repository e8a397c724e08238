"""Variables and hash tables, which all subgraphs and signatures share and which last until a reset.

A RESOURCE tensor holds a handle: the position of a resource's name in the list of those met so far.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from circle_ref.dispatch import Array, Context, Operand, TensorSpec, kernel
from circle_ref.errors import require, require_defined
from circle_ref.model.types import ANY
from circle_ref.shapes import require_shape, single

_RESOURCE = {"resource"}
_VARIABLE, _TABLE = "resource variable", "hash table"
_Name = tuple[Hashable, ...]


@kernel("VAR_HANDLE", types=_RESOURCE)
def var_handle(*, container: str | None, shared_name: str | None, context: Context) -> Array:
    """The handle of a variable. Equal `container` and `shared_name` mean the same variable, in any subgraph."""
    return _handle_of((_VARIABLE, container or "", shared_name or ""), context)


@kernel("ASSIGN_VARIABLE", types=ANY, main="value")
def assign_variable(handle: Operand, value: Operand, *, context: Context) -> None:
    """Make the value, of any type and shape, the content of a variable.

    The handle comes from VAR_HANDLE. Older files number their variables with one INT32 instead.
    """
    context.state[_variable_name(handle, context)] = value


@kernel("READ_VARIABLE", types=ANY, main="output")
def read_variable(handle: Operand, *, context: Context) -> Operand:
    """What was last assigned to a variable. It keeps its type, and is requantized if the output's scale differs.

    Before the first assignment there is no result.
    """
    value = context.state.get(_variable_name(handle, context))
    require_defined(value is not None, "the variable is read before it is assigned")
    assert isinstance(value, Operand)
    return value


@dataclass(frozen=True)
class _Table:
    key_type: str
    value_type: str
    entries: dict[int | bytes, int | bytes] | None = None

    def require_types(self, keys: TensorSpec, values: TensorSpec) -> None:
        require(
            (keys.type, values.type) == (self.key_type, self.value_type),
            f"the table maps {self.key_type} to {self.value_type}, not {keys.type} to {values.type}",
        )


@kernel("HASHTABLE", types=_RESOURCE)
def hashtable(*, table_id: int, key_dtype: str, value_dtype: str, context: Context) -> Array:
    """The handle, in shape [1], of the table with this id, at first empty. Keys and values are INT64 or STRING."""
    require(
        {key_dtype, value_dtype} <= {"INT64", "STRING"},
        f"keys and values must be INT64 or STRING, not {key_dtype} and {value_dtype}",
    )
    table = context.state.setdefault((_TABLE, table_id), _Table(key_dtype, value_dtype))
    require((table.key_type, table.value_type) == (key_dtype, value_dtype), f"table {table_id} has two sets of types")
    return _handle_of((_TABLE, table_id), context).reshape(1)


@kernel("HASHTABLE_IMPORT", types={"i64", "str"}, main="keys")
def hashtable_import(handle: Operand, keys: Operand, values: Operand, *, context: Context) -> None:
    """Fill a table with keys and values of one shape. Of repeated keys the first counts.

    A table is filled once: later imports do nothing.
    """
    name = _name_of(handle, _TABLE, context)
    table = context.state[name]
    table.require_types(keys.spec, values.spec)
    require_shape(values.values, "values", keys.shape)
    if table.entries is None:
        last_to_first = zip(keys.values.ravel()[::-1].tolist(), values.values.ravel()[::-1].tolist(), strict=True)
        context.state[name] = replace(table, entries=dict(last_to_first))


@kernel("HASHTABLE_FIND", types={"i64", "str"}, main="keys")
def hashtable_find(handle: Operand, keys: Operand, default: Operand, *, context: Context) -> Array:
    """The value of each key, or the one element of `default` where the table lacks it.

    Before the table is filled there is no result.
    """
    table = context.state[_name_of(handle, _TABLE, context)]
    table.require_types(keys.spec, default.spec)
    fallback = single(default.values, "the default").item()
    require_defined(table.entries is not None, "the table is searched before it is filled")
    found = [table.entries.get(key, fallback) for key in keys.values.ravel().tolist()]
    return np.array(found, default.spec.dtype).reshape(keys.shape)


@kernel("HASHTABLE_SIZE", types=_RESOURCE)
def hashtable_size(handle: Operand, *, context: Context) -> Array:
    """The number of keys in a table, as INT64 in shape [1]."""
    table = context.state[_name_of(handle, _TABLE, context)]
    return np.array([len(table.entries or ())], np.int64)


def _handle_of(name: _Name, context: Context) -> Array:
    names = context.state.get("resources", ())
    if name not in names:
        names = context.state["resources"] = (*names, name)
    return np.array(names.index(name), np.int32)


def _name_of(handle: Operand, kind: str, context: Context) -> _Name:
    require(handle.spec.type == "RESOURCE", f"the handle must be RESOURCE, not {handle.spec.type}")
    names, position = context.state.get("resources", ()), int(single(handle.values, "the handle"))
    require_defined(0 <= position < len(names) and names[position][0] == kind, f"the handle is not that of a {kind}")
    return names[position]


def _variable_name(handle: Operand, context: Context) -> _Name:
    if handle.spec.type == "INT32":
        return _VARIABLE, int(single(handle.values, "the handle"))
    return _name_of(handle, _VARIABLE, context)
