"""What there is to call, with the signatures that the extension's docstrings give."""

import re
from typing import NamedTuple

import gotensor
from gotensor import _C


class Parameter(NamedTuple):
    type: str
    name: str
    optional: bool
    by_keyword: bool


class Target(NamedTuple):
    name: str
    # The call's text, with {self} and {arguments} to fill in.
    form: str
    parameters: list[Parameter]


# These take an address or a path.
LEFT_OUT = {"from_pointer", "from_file"}
# Private functions that public ones hand their arguments to unchecked.
PASSED_ON = re.compile(
    r"_(atleast|block_diag|broadcast|cartesian|chain|einsum|meshgrid|tensordot|sparse|standard"
    r"|coalesced|dim|indices|values|nnz|storage_(view|part|resize)|generator_set|_)"
)

# What is written in Python, or is a slot, has no such docstring.
BY_HAND = """
    {self}[{arguments}](Index index)
    operator.setitem({self}, {arguments})(Index index, Object value)
    {self}.backward({arguments})(Tensor? gradient=, bool retain_graph=, bool create_graph=)
    {self}.new({arguments})(Object data)
    {self}.new({arguments})(int[] size)
    {self}.apply_(abs)()
    {self}.map_({arguments}, max)(Tensor other)
    {self}.numpy()()
    {self}.share_memory_()()
    repr({self})()
    bytes({self})()
    list({self})()
    reversed({self})()
    np.asarray({self})()
    operator.contains({self}, {arguments})(Operand item)
    copy.deepcopy({self})()
    pickle.loads(pickle.dumps({self}))()
    g.from_dlpack({self})()
    g.Tensor({arguments})(Object data)
    g.Size({arguments}).numel()(Object sizes)
    g.device({arguments})(Device device, int index=)
    g.Generator().manual_seed({arguments})(int seed)
    g.asarray({arguments})(Object data, *, DType dtype=, bool copy=)
    g.frombuffer(bytearray(24), {arguments})(*, DType dtype, int count=, int offset=)
    g.broadcast_shapes({arguments})(int[] a, int[] b)
    g.empty({arguments}, lazy=True)(int[] size, *, DType dtype=, Device device=)
    g.UntypedStorage({arguments})(Object content)
    g.TypedStorage({arguments})(Object content, *, DType dtype=, Device device=)
    g.FloatStorage.from_buffer(bytes(24), {arguments})(str order, int count=, int offset=)
    {self}.storage().resize_({arguments})(int size)
    {self}.storage().fill_({arguments})(Scalar value)
    {self}.storage().copy_({arguments})(Storage source)
    {self}.storage().double().tolist()()
    {self}.storage()[{arguments}](Index index)
    {self}.untyped_storage()[{arguments}](Index index)
    operator.setitem({self}.storage(), {arguments})(Index index, Object value)
"""
OPERATORS = ["add", "sub", "mul", "truediv", "matmul"]


def parameters_of(text):
    parameters, by_keyword = [], False
    for part in re.sub(r"=\[.*?\]", "=", text).split(","):
        if part.strip() == "*":
            by_keyword = True
        elif part.strip():
            kind, name = part.partition("=")[0].split()
            parameters.append(Parameter(kind, name, "=" in part, by_keyword))
    return parameters


def documented(owner, prefix):
    for name, value in sorted(vars(owner).items()):
        if name in LEFT_OUT or (name.startswith("_") and not PASSED_ON.match(name)):
            continue
        if type(value).__name__ == "getset_descriptor":
            yield Target(name, f"{prefix}.{name}", [])
            yield Target(name, f"assign({{self}}, '{name}', {{arguments}})", parameters_of("Any v"))
        elif callable(value):
            for text in re.findall(r"^\w+\((.*?)\) -> ", value.__doc__ or "", re.MULTILINE):
                yield Target(name, f"{prefix}.{name}({{arguments}})", parameters_of(text))


def by_hand():
    for line in BY_HAND.strip().splitlines():
        form, _, text = line.strip().rpartition("(")
        yield Target(form, form, parameters_of(text[:-1]))
    for name in OPERATORS:
        for form in (
            f"operator.{name}({{self}}, {{arguments}})",
            f"operator.i{name}({{self}}, {{arguments}})",
            f"operator.{name}({{arguments}}, {{self}})",
        ):
            yield Target(name, form, parameters_of("Operand other"))
    for cls in _C._legacy_types:
        name = f"{cls.__module__.replace('gotensor', 'g')}.{cls.__name__}"
        text = "Tensor indices, Tensor values, int[] size=" if cls.is_sparse else "Object data"
        yield Target(name, f"{name}({{arguments}})", parameters_of(text))


def all_targets():
    targets = [*documented(_C, "C"), *documented(gotensor.Tensor, "{self}"), *by_hand()]
    for module in ("_nn", "_linalg", "_fft", "_special"):
        targets += documented(getattr(_C, module), f"C.{module}")
    # Indexing and construction have the most ways to go wrong.
    return targets + 15 * [t for t in targets if t.name == "tensor" or "Index" in str(t)]
