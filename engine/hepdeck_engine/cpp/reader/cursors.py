"""Queries on libclang's cursors."""

from collections.abc import Iterator
from ctypes import c_int

from clang.cindex import Cursor, CursorKind, PrintingPolicy, StorageClass, TLSKind, conf

K = CursorKind

FUNCTIONS = frozenset(
    [K.FUNCTION_DECL, K.CXX_METHOD, K.CONSTRUCTOR, K.DESTRUCTOR, K.CONVERSION_FUNCTION, K.FUNCTION_TEMPLATE]
)
CLASSES = frozenset(
    [K.CLASS_DECL, K.STRUCT_DECL, K.UNION_DECL, K.CLASS_TEMPLATE, K.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION]
)
SCOPES = frozenset([K.NAMESPACE, K.LINKAGE_SPEC])

# CXUnaryOperatorKind, which the Python bindings lack.
_UNARY_OPERATORS = {1: "++", 2: "--", 3: "++", 4: "--", 5: "&", 6: "*", 10: "!"}

_NULL = K.INVALID_FILE.value
# The bindings call is_null before each use of a cursor. Theirs calls libclang twice, for a third of a walk's time.
Cursor.is_null = lambda cursor: cursor._kind_id == _NULL


def is_library(cursor: Cursor) -> bool:
    """Whether the compiler declares the cursor, or a header of the standard library, ROOT or the environment."""
    location = cursor.location
    # A builtin is declared where it is first used.
    return bool(location.is_in_system_header) or location.file is None or cursor.spelling.startswith("__builtin_")


def id_of(declaration: Cursor) -> str:
    """Return an id that is the same for all declarations of one entity, and in each parse of a program."""
    return f"{declaration.get_usr()} {declaration.displayname}"


def qualified_name(declaration: Cursor) -> str:
    """Return the name with its enclosing scopes. An enclosing class comes with its template arguments."""
    names = [declaration.spelling]
    scope = declaration.semantic_parent
    while scope is not None and scope.kind != K.TRANSLATION_UNIT:
        if scope.kind in CLASSES or (scope.kind == K.NAMESPACE and not scope.is_anonymous()):
            names.append(scope.displayname)
        scope = scope.semantic_parent
    return "::".join(reversed(names))


def is_local(variable: Cursor) -> bool:
    scope = variable.semantic_parent
    return variable.kind == K.PARM_DECL or (scope is not None and scope.kind in FUNCTIONS)


def is_static(variable: Cursor) -> bool:
    return bool(variable.kind == K.VAR_DECL) and (
        variable.storage_class == StorageClass.STATIC or variable.tls_kind != TLSKind.NONE
    )


def unary_operator(cursor: Cursor) -> str:
    kind = conf.lib.clang_getCursorUnaryOperatorKind
    kind.argtypes, kind.restype = [Cursor], c_int
    return _UNARY_OPERATORS.get(kind(cursor), "")


def text_of(declaration: Cursor) -> str:
    """Return the declaration as the compiler prints it: with macros expanded, and without comments."""
    return str(declaration.pretty_printed(PrintingPolicy.create(declaration)))


def parameters(function: Cursor) -> list[Cursor]:
    return [child for child in function.get_children() if child.kind == K.PARM_DECL]


def operands(cursor: Cursor) -> list[Cursor]:
    return [child for child in cursor.get_children() if child.kind.is_expression()]


def stripped(expression: Cursor) -> Cursor:
    """Return the expression without the parentheses and implicit conversions around it."""
    while expression.kind in (K.UNEXPOSED_EXPR, K.PAREN_EXPR) and len(inner := operands(expression)) == 1:
        expression = inner[0]
    return expression


def overloads(reference: Cursor) -> Iterator[Cursor]:
    """Yield the candidates of an OVERLOADED_DECL_REF."""
    for index in range(conf.lib.clang_getNumOverloadedDecls(reference)):
        if found := Cursor.from_cursor_result(conf.lib.clang_getOverloadedDecl(reference, index), reference):
            yield found
