"""Turns a function that sorts a call's arguments into one that runs, plans and explains it."""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import update_wrapper
from typing import Generic, ParamSpec, TypeAlias

from ._errors import InvalidError
from ._kinds import Tensor, View, kind_of, view_all
from ._plan import Plan, Verdict, explain
from ._problem import Call, Describe, Operand, Problem, frozen
from ._spec import Spec, alignment_of

Arguments = ParamSpec("Arguments")
Key: TypeAlias = tuple[
    Describe, tuple[tuple[str, Spec, int], ...], tuple[tuple[str, Hashable], ...]
]

PLAN_OPTIONS = ("solver", "config", "workspace_limit", "find_mode")
MOST_CACHED_PLANS = 1024

# The plans of plain calls, oldest first.
plans: OrderedDict[Key, Plan] = OrderedDict()


def _look(call: Call) -> tuple[dict[str, View], Key]:
    """The tensors that are present, and all that a plan depends on."""
    views = view_all(call.tensors)
    operands = [(name, view[0], alignment_of(view[1])) for name, view in views.items()]
    options = [(name, frozen(value)) for name, value in call.options.items()]
    return views, (call.describe, tuple(operands), tuple(options))


def _problem(key: Key) -> Problem:
    describe, operands, options = key
    if len({spec.device for _, spec, _ in operands}) > 1:
        places = ", ".join(f"{name} is on {spec.device}" for name, spec, _ in operands)
        raise InvalidError(f"the tensors must be on one device, but {places}")
    return describe(
        {name: Operand(spec, alignment) for name, spec, alignment in operands},
        {name: value for name, value in options if name not in PLAN_OPTIONS},
    )


def _plan(call: Call, key: Key) -> Plan:
    chosen = {name: value for name, value in call.options.items() if name in PLAN_OPTIONS}
    return Plan(_problem(key), kind_of(call.first).stream(call.first), **chosen)


class Operator(Generic[Arguments]):
    """A function with two companions that take the same arguments: `plan` and `explain`."""

    __name__: str

    def __init__(self, sort_arguments: Callable[Arguments, Call], options: type) -> None:
        self._sort_arguments = sort_arguments
        update_wrapper(self, sort_arguments)
        self.__signature__ = inspect.signature(sort_arguments).replace(return_annotation="Tensor")
        self._keywords = {*self.__signature__.parameters, *options.__annotations__}

    def _check_keywords(self, names: Iterable[str]) -> None:
        """Left until a plan is needed, so that a repeated call does not pay for it."""
        for name in names:
            if name not in self._keywords:
                raise TypeError(f"{self.__name__}() got an unexpected keyword argument {name!r}")

    def __repr__(self) -> str:
        return f"<anywave.{self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Tensor:
        call = self._sort_arguments(*args, **kwargs)
        views, key = _look(call)
        plan = plans.get(key)
        if plan is None:
            self._check_keywords(kwargs)
            plan = plans[key] = _plan(call, key)
            if len(plans) > MOST_CACHED_PLANS:
                plans.popitem(last=False)
        return plan._run(views, call.first, call.tensors["out"])

    def plan(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Plan:
        """Chooses a solver for the call and loads its kernels. Reads no tensor's contents."""
        self._check_keywords(kwargs)
        call = self._sort_arguments(*args, **kwargs)
        return _plan(call, _look(call)[1])

    def explain(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Verdict]:
        """Every solver's verdict on the call. Compiles and runs nothing."""
        self._check_keywords(kwargs)
        return explain(_problem(_look(self._sort_arguments(*args, **kwargs))[1]))


def operator(options: type) -> Callable[[Callable[Arguments, Call]], Operator[Arguments]]:
    """A decorator. `options` is the TypedDict of the function's further keywords."""
    return lambda sort_arguments: Operator(sort_arguments, options)
