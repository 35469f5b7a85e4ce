"""A module's named members: the rules for setting them, and the walks over them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from gotensor._C import Tensor
from gotensor._errors import coded
from gotensor.nn.parameter import Parameter, _is_buffer

if TYPE_CHECKING:
    from gotensor.nn.modules.module import Module


class Tree:
    """The part of Module that holds parameters, buffers and submodules as attributes."""

    # Libraries read and edit these tables directly, so they alone hold the members.
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    def __getattr__(self, name: str) -> Any:
        attributes = self.__dict__
        for table in ("_parameters", "_modules", "_buffers"):
            members = attributes.get(table)
            if members and name in members:
                return members[name]
        raise AttributeError(
            f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self
        )

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = self.__dict__
        if isinstance(value, Parameter):
            _require_init(self, name)
            _vacate(self, name, self._buffers, self._modules)
            self.register_parameter(name, value)
        elif name in attributes.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, Tree):
            _require_init(self, name)
            _vacate(self, name, self._buffers)
            self._modules[name] = value
        elif name in attributes.get("_modules", ()):
            self.add_module(name, value)
        elif _is_buffer(value):
            attributes.pop(name, None)
            self.register_buffer(name, value, value.persistent)
        elif name in attributes.get("_buffers", ()):
            _check_member(self, "buffer", name, value, Tensor, self._buffers)
            self._buffers[name] = value
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        tables = (self._parameters, self._buffers, self._modules)
        if any(name in table for table in tables):
            _vacate(self, name, *tables)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds or replaces a parameter. None reserves the name."""
        _require_init(self, name)
        _check_member(self, "parameter", name, param, Parameter, self._parameters)
        if param is not None and param.grad_fn is not None:
            raise ValueError(f"parameter {name!r} must be a leaf, but it has a grad_fn")
        self._parameters[name] = param

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that isn't learnt. state_dict saves it if it is persistent."""
        _require_init(self, name)
        _check_member(self, "buffer", name, tensor, Tensor, self._buffers)
        self._buffers[name] = tensor
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: "Module | None") -> None:
        """Adds or replaces a submodule. None reserves the name."""
        _require_init(self, name)
        _check_member(self, "submodule", name, module, Tree, self._modules)
        self._modules[name] = module

    def register_module(self, name: str, module: "Module | None") -> None:
        """Another name for add_module."""
        self.add_module(name, module)

    def get_submodule(self, target: str) -> "Module":
        """Returns the module at a dotted path. The empty path is this module."""
        found: Any = self
        for name in target.split(".") if target else ():
            found = getattr(found, name)
            if not isinstance(found, Tree):
                raise AttributeError(f"{name!r} in {target!r} is not a module")
        return found

    def set_submodule(self, target: str, module: "Module", strict: bool = False) -> None:
        """Puts module at a dotted path. With strict, a module must be there already."""
        if not target:
            raise ValueError("set_submodule: the path is empty")
        if not isinstance(module, Tree):
            raise ValueError(f"set_submodule: expected a Module, got {type(module).__name__}")
        parent, name = _parent_of(self, target)
        if strict or hasattr(parent, name):
            self.get_submodule(target)  # Raises unless what is replaced is a module.
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """Returns the parameter at a dotted path."""
        found = getattr(*_parent_of(self, target))
        if not isinstance(found, Parameter):
            raise AttributeError(f"{target!r} is not a parameter")
        return found

    def get_buffer(self, target: str) -> Tensor:
        """Returns the buffer at a dotted path."""
        parent, name = _parent_of(self, target)
        if name not in parent._buffers:
            raise AttributeError(f"{target!r} is not a buffer")
        return getattr(parent, name)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """Yields each direct submodule once, with its name."""
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Yields this module and all below it with their paths, but for those in memo."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """The walk behind named_parameters, which meta-learning libraries call too."""
        seen = set()
        below = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        for path, module in below:
            for name, tensor in get_members_fn(module):
                if tensor is not None and tensor not in seen:
                    if remove_duplicate:
                        seen.add(tensor)
                    yield _join(path, name), tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yields the parameters with their paths: a module's own, then its children's."""
        return self._named_members(
            lambda module: module._parameters.items(), prefix, recurse, remove_duplicate
        )

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yields the buffers with their paths: a module's own, then its children's."""
        return self._named_members(
            lambda module: module._buffers.items(), prefix, recurse, remove_duplicate
        )

    def children(self) -> Iterator["Module"]:
        """Yields each direct submodule once."""
        return (child for _, child in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator["Module"]:
        """Yields this module and all below it, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Yields each parameter once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Yields each buffer once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _vacate(owner: Tree, name: str, *tables: dict[str, Any]) -> None:
    for table in (owner.__dict__, *tables):
        table.pop(name, None)
    owner._non_persistent_buffers_set.discard(name)


def _require_init(owner: Tree, name: str) -> None:
    if "_parameters" not in owner.__dict__:
        raise AttributeError(
            f"{type(owner).__name__} must call super().__init__() before it sets {name!r}"
        )


def _check_member(
    owner: Tree, kind: str, name: str, value: object, expected: type, table: dict[str, Any]
) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the name of a {kind} is a string, got {type(name).__name__}")
    if value is not None and not isinstance(value, expected):
        wanted = "Module" if expected is Tree else expected.__name__
        raise TypeError(f"{kind} {name!r} takes a {wanted} or None, got {type(value).__name__}")
    if not name or "." in name:
        raise coded(
            "bad-module-argument",
            KeyError(f"the name of a {kind} can't be empty or hold a dot, got {name!r}"),
        )
    if name not in table and hasattr(owner, name):
        raise KeyError(f"can't add {kind} {name!r}: {type(owner).__name__} has that attribute")


def _parent_of(owner: Tree, target: str) -> tuple["Module", str]:
    path, _, name = target.rpartition(".")
    return owner.get_submodule(path), name
