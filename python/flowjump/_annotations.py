"""Reads a handler's edges in the event graph from its type annotations."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Iterator

from flowjump._events import Event


def handled_types(handler: Callable[..., object]) -> list[type[Event]]:
    """The event types in the annotation of the first parameter."""
    first = next(iter(inspect.signature(handler).parameters.values()), None)
    types = [] if first is None else list(_event_types(first.annotation, handler))
    if not types:
        raise TypeError(
            "a handler must say which events it takes: annotate its first parameter with a subclass of `Event`, "
            "or pass `event=`"
        )
    return types


def returned_types(handler: Callable[..., object]) -> list[type[Event]]:
    """The event types anywhere in the return annotation, such as ``tuple[Timed[A], B | None]``."""
    return list(_event_types(inspect.signature(handler).return_annotation, handler))


def _event_types(annotation: object, handler: Callable[..., object]) -> Iterator[type[Event]]:
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        # Only this annotation is evaluated, so that the others may name what is imported for type checkers alone.
        annotation = eval(annotation, getattr(inspect.unwrap(handler), "__globals__", {}))
    if isinstance(annotation, type) and issubclass(annotation, Event):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _event_types(argument, handler)
