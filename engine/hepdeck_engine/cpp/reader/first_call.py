"""Recognises the block that fills a table at a function's first call, and never runs again."""

from collections.abc import Callable

from clang.cindex import Cursor

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.cursors import K, is_local, is_static, operands, stripped, unary_operator

_LEAVING = (K.RETURN_STMT, K.GOTO_STMT)


def is_first_call_block(statement: Cursor, earlier: list[Cursor], varies: Callable[[Cursor], bool]) -> bool:
    """Whether a statement runs at the first call only, as `if (table.empty()) { ... }` or `if (!ready) { ... }` do.

    The statement is in a function's outermost block. `varies` tells whether code reads what differs from call to call.
    """
    parts = list(statement.get_children())
    if statement.kind != K.IF_STMT or len(parts) != 2 or varies(statement):
        return False
    condition, block = parts
    guard, runs_if_set = _guard(condition)
    if guard is None or any(each.kind in _LEAVING for each in _without_lambdas(block)):
        return False
    if any(_mentions(each, guard) for each in earlier):
        return False
    if types.class_of(guard.type) is not None or types.is_pointer(guard.type):
        return not runs_if_set
    steps = list(block.get_children()) if block.kind == K.COMPOUND_STMT else [block]
    return any(_assigned(step, guard) == (not runs_if_set) for step in steps)


def _guard(condition: Cursor) -> tuple[Cursor | None, bool]:
    """Return the global or static that the condition tests, and whether the condition holds once that is set.

    Set means true, non-null or not empty.
    """
    condition = stripped(condition)
    inner = operands(condition)
    if condition.kind == K.DECL_REF_EXPR:
        variable = condition.referenced
        return (
            variable if variable.kind == K.VAR_DECL and (is_static(variable) or not is_local(variable)) else None
        ), True
    if condition.kind == K.UNARY_OPERATOR and unary_operator(condition) == "!":
        guard, if_set = _guard(inner[0])
        return guard, not if_set
    if condition.spelling in ("==", "operator==") and _literal(inner[-1]) is False:
        guard, if_set = _guard(inner[0])
        return guard, not if_set
    is_method = condition.kind == K.CALL_EXPR and len(inner) == 1 and operands(inner[0])
    if is_method and condition.spelling in ("empty", "size", "has_value", "operator bool"):
        return _guard(operands(inner[0])[0])[0], condition.spelling != "empty"
    return None, False


def _assigned(step: Cursor, guard: Cursor) -> bool | None:
    step = stripped(step)
    if step.kind != K.BINARY_OPERATOR or step.spelling != "=":
        return None
    target, value = operands(step)
    return _literal(value) if _mentions(target, guard) else None


def _literal(expression: Cursor) -> bool | None:
    expression = stripped(expression)
    if expression.kind in (K.CXX_NULL_PTR_LITERAL_EXPR, K.GNU_NULL_EXPR):
        return False
    if expression.kind in (K.INTEGER_LITERAL, K.CXX_BOOL_LITERAL_EXPR):
        return {"0": False, "false": False, "1": True, "true": True}.get(
            "".join(each.spelling for each in expression.get_tokens())
        )
    return None


def _mentions(code: Cursor, variable: Cursor) -> bool:
    return any(each.kind == K.DECL_REF_EXPR and each.referenced == variable for each in code.walk_preorder())


def _without_lambdas(code: Cursor) -> list[Cursor]:
    inner = [] if code.kind == K.LAMBDA_EXPR else code.get_children()
    return [code, *(each for child in inner for each in _without_lambdas(child))]
