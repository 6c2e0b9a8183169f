"""Walks the code of one declaration. Visiting an expression returns the places of the objects that it may denote."""

from collections.abc import Callable, Iterable

from clang.cindex import Cursor, TypeKind

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.calls import ANY, CALLBACK, Argument, Calls
from hepdeck_engine.cpp.reader.cursors import (
    CLASSES,
    FUNCTIONS,
    K,
    is_library,
    is_local,
    is_static,
    operands,
    overloads,
    parameters,
    qualified_name,
    stripped,
    unary_operator,
)
from hepdeck_engine.cpp.reader.first_call import is_first_call_block
from hepdeck_engine.cpp.reader.recorder import NOWHERE, Recorder
from hepdeck_engine.cpp.summary import Place, Places, call_place, deeper
from hepdeck_engine.variables import Variable

_CASTS = (
    K.UNEXPOSED_EXPR,
    K.PAREN_EXPR,
    K.CSTYLE_CAST_EXPR,
    K.CXX_STATIC_CAST_EXPR,
    K.CXX_DYNAMIC_CAST_EXPR,
    K.CXX_REINTERPRET_CAST_EXPR,
    K.CXX_CONST_CAST_EXPR,
    K.CXX_FUNCTIONAL_CAST_EXPR,
    K.PACK_EXPANSION_EXPR,
)
_VARIABLES = (K.VAR_DECL, K.PARM_DECL, K.UNEXPOSED_DECL)
_TEMPLATE_PARAMETERS = (K.TEMPLATE_TYPE_PARAMETER, K.TEMPLATE_NON_TYPE_PARAMETER, K.TEMPLATE_TEMPLATE_PARAMETER)


class Walker:
    def __init__(self, recorder: Recorder) -> None:
        self._record = recorder
        self._calls = Calls(recorder)
        self._id = recorder.summary.id
        self._returning = self._id
        self._fixed: set[Place] = set()
        """The local constants that are the same in every call."""
        self._handlers: dict[K, Callable[[Cursor], Places]] = {
            **dict.fromkeys(_CASTS, self._cast),
            **dict.fromkeys((K.TYPE_REF, K.TEMPLATE_REF), self._type),
            **dict.fromkeys((K.BINARY_OPERATOR, K.COMPOUND_ASSIGNMENT_OPERATOR), self._binary),
            **dict.fromkeys((K.VAR_DECL, K.UNEXPOSED_DECL), self._declaration),
            **dict.fromkeys((*CLASSES, K.ENUM_DECL, K.NAMESPACE_REF), lambda _: NOWHERE),
            K.ARRAY_SUBSCRIPT_EXPR: self._subscript,
            K.ASM_STMT: self._assembly,
            K.CALL_EXPR: self._call,
            K.CONDITIONAL_OPERATOR: self._conditional,
            K.CXX_DELETE_EXPR: self._delete,
            K.CXX_FOR_RANGE_STMT: self._range_for,
            K.CXX_NEW_EXPR: lambda cursor: recorder.temporary(self._all(cursor.get_children())),
            K.CXX_THIS_EXPR: lambda _: frozenset([call_place(self._id, "this")]),
            K.DECL_REF_EXPR: self._name,
            K.INIT_LIST_EXPR: self._list,
            K.LAMBDA_EXPR: self._lambda,
            K.MEMBER_REF_EXPR: self._member,
            K.RETURN_STMT: self._return,
            K.UNARY_OPERATOR: self._unary,
        }

    def function(self, definition: Cursor) -> None:
        self._bind_parameters(definition, self._id)
        field = None
        for child in definition.get_children():
            if child.kind == K.COMPOUND_STMT:
                self._body(child)
            elif child.kind == K.MEMBER_REF:
                field = child.referenced
            elif child.kind != K.PARM_DECL:
                value = self.visit(child)
                if definition.kind == K.CONSTRUCTOR and child.kind.is_expression():
                    is_bound = field is not None and types.is_reference(field.type)
                    self._record.point(
                        deeper(frozenset([call_place(self._id, "this")])), value if is_bound else deeper(value)
                    )

    def initialize(self, variable: Cursor, place: Place) -> None:
        value = self._all(variable.get_children())
        self._record.use_type(variable.type)
        self._bind(variable, place, value)

    def visit(self, cursor: Cursor) -> Places:
        if handler := self._handlers.get(cursor.kind):
            return handler(cursor)
        self._all(cursor.get_children())
        return NOWHERE

    def _all(self, cursors: Iterable[Cursor]) -> Places:
        return NOWHERE.union(*[self.visit(cursor) for cursor in cursors])

    def _body(self, block: Cursor) -> None:
        statements = list(block.get_children())
        for position, statement in enumerate(statements):
            is_once = statement.kind == K.IF_STMT and is_first_call_block(
                statement, statements[:position], self._varies
            )
            with self._record.once(applies=is_once):
                self.visit(statement)

    def _varies(self, code: Cursor) -> bool:
        """Whether the code reads an argument, or a local variable that is declared outside it."""
        inner = set()
        for each in code.walk_preorder():
            if each.kind in _VARIABLES:
                inner.add(self._local(each))
            elif each.kind == K.CXX_THIS_EXPR or (
                each.kind == K.MEMBER_REF_EXPR and not operands(each) and _needs_object(each)
            ):
                return True
            elif each.kind == K.DECL_REF_EXPR and (variable := each.referenced) is not None:
                is_automatic = variable.kind in _VARIABLES and is_local(variable) and not is_static(variable)
                if (
                    is_automatic
                    and not variable.spelling.startswith("__")
                    and self._local(variable) not in inner | self._fixed
                ):
                    return True
        return False

    def _local(self, variable: Cursor) -> Place:
        return Place(f"{self._id} {variable.spelling} {variable.location.offset}")

    def _bind_parameters(self, function: Cursor, key: str) -> None:
        for position, parameter in enumerate(parameters(function)):
            given = deeper(frozenset([call_place(key, position), call_place(key, ANY)]))
            self._bind(parameter, self._local(parameter), given | self._all(parameter.get_children()))

    def _bind(self, variable: Cursor, place: Place, value: Places) -> None:
        if types.is_reference(variable.type):
            self._record.point(frozenset([place]), value)
        else:
            self._record.copy(frozenset([place]), value, variable.type)

    def _declaration(self, variable: Cursor) -> Places:
        record, place = self._record, self._local(variable)
        if is_static(variable) and _keeps_state(variable):
            is_constant, is_generator = types.is_constant(variable.type), types.is_generator(variable.type)
            record.summary.statics[place.variable] = Variable(
                place.variable, variable.spelling, "static", is_constant, is_generator
            )
            if self._varies(variable) and not record.is_once:  # the first entry of each process would decide
                record.write(frozenset([place]))
            with record.once():
                self.initialize(variable, place)
            return NOWHERE
        self.initialize(variable, place)
        if variable.type.is_const_qualified() and not self._varies(variable):
            self._fixed.add(place)
        self._bind_structure(variable)
        return NOWHERE

    def _bind_structure(self, variable: Cursor) -> None:
        if variable.kind == K.UNEXPOSED_DECL:
            for part in (child for child in variable.get_children() if child.kind == K.UNEXPOSED_DECL):
                whole = frozenset([self._local(variable)])
                may_refer = types.is_reference(variable.type) or "&" in variable.type.get_canonical().spelling
                self._record.point(frozenset([self._local(part)]), deeper(whole) if may_refer else whole)

    def _range_for(self, loop: Cursor) -> Places:
        children = list(loop.get_children())
        at = next(index for index, child in enumerate(children) if child.kind in _VARIABLES)
        variable, range_ = children[at : at + 2]
        elements = self.visit(range_)
        self._record.use_type(range_.type)
        class_ = types.class_of(range_.type)
        if class_ is None or not is_library(class_) or types.is_pointer_like(range_.type):
            elements |= deeper(elements)
            for method in (each for name in ("begin", "end") for each in self._record.unit.named(name)):
                self._calls.resolved(method, Argument(elements, range_.type), [])
        self._all(variable.get_children())
        self._bind(variable, self._local(variable), elements)
        self._bind_structure(variable)
        self._all([*children[:at], *children[at + 2 :]])
        return NOWHERE

    def _name(self, reference: Cursor) -> Places:
        record, target = self._record, reference.referenced
        self._all(child for child in reference.get_children() if child.kind != K.OVERLOADED_DECL_REF)
        if target is None or target.kind in _TEMPLATE_PARAMETERS:
            return NOWHERE
        if target.kind == K.OVERLOADED_DECL_REF:
            self._calls.unresolved(target.spelling, list(overloads(target)), None, [])
            return NOWHERE
        if target.kind in _VARIABLES and (is_local(target) or target.spelling.startswith("__")):
            is_bound = types.is_reference(target.type) or target.kind == K.UNEXPOSED_DECL
            return deeper(frozenset([self._local(target)]), is_bound)
        record.note_meaning(target)
        if target.kind in FUNCTIONS:
            if is_library(target) or target.get_definition() is None:
                self._calls.resolved(target, None, [])
            else:
                self._calls.receive_from(CALLBACK, record.use(target), len(parameters(target)))
        elif target.kind == K.ENUM_CONSTANT_DECL:
            if not is_library(target):
                record.use(target.semantic_parent)
        elif not is_library(target) or target.spelling == "gRandom":
            return deeper(frozenset([Place(record.use(target))]), types.is_reference(target.type))
        elif not reference.type.is_const_qualified():
            record.note_impurity(f"it uses {qualified_name(target)}", qualified_name(target), target.spelling)
        return NOWHERE

    def _type(self, reference: Cursor) -> Places:
        target = reference.referenced
        if target is not None and not is_library(target) and target.kind not in _TEMPLATE_PARAMETERS:
            self._record.use(target)
        return NOWHERE

    def _member(self, reference: Cursor) -> Places:
        target = reference.referenced
        if target is not None and target.kind == K.VAR_DECL:
            return self._name(reference)
        places = self._object(reference).places
        return deeper(places) if target is not None and types.is_reference(target.type) else places

    def _object(self, member: Cursor) -> Argument:
        """Return the object before a member's dot or arrow."""
        self._all(child for child in member.get_children() if child.kind.is_reference())
        bases = operands(member)
        if not bases:
            return Argument(deeper(frozenset([call_place(self._id, "this")])), member.type)
        base = self._argument(bases[0])
        if types.is_pointer(base.type):
            return Argument(deeper(base.places), base.type.get_canonical().get_pointee(), base.variable)
        return (
            Argument(base.places | deeper(base.places), base.type, base.variable)
            if types.is_dependent(base.type)
            else base
        )

    def _argument(self, expression: Cursor) -> Argument:
        first = expression
        while first.kind != K.DECL_REF_EXPR and (inner := operands(first)):
            first = inner[0]
        return Argument(self.visit(expression), expression.type, first.spelling)

    def _call(self, call: Cursor) -> Places:
        with self._record.once(applies=call.spelling == "call_once" and not self._varies(call)):
            return self._callee_and_arguments(call)

    def _callee_and_arguments(self, call: Cursor) -> Places:
        callee, children = call.referenced, list(call.get_children())
        self._all(child for child in children if child.kind.is_reference())
        given = list(call.get_arguments())
        rest = [child for child in children if child.kind.is_expression() and child not in given]
        if callee is not None and callee.kind == K.CONSTRUCTOR:
            return self._calls.resolved(callee, None, [self._argument(each) for each in given])
        if not rest or (callee is None and not given and types.class_of(call.type) is not None):
            return self._list(call)
        named = stripped(rest[0])
        arguments = [self._argument(each) for each in given]
        if callee is not None and callee.kind in FUNCTIONS:
            this = None
            if named.kind == K.MEMBER_REF_EXPR:
                this = self._object(named)
            elif callee.kind == K.CXX_METHOD and callee.spelling.startswith("operator") and arguments:
                this = arguments.pop(0)
            self._all(child for child in named.get_children() if named.kind == K.DECL_REF_EXPR)
            is_free = callee.kind == K.CXX_METHOD and callee.is_static_method()
            return self._calls.resolved(callee, None if is_free else this, arguments)
        target = named.referenced
        if named.kind == K.MEMBER_REF_EXPR and (target is None or target.kind == K.OVERLOADED_DECL_REF):
            words = [token.spelling for token in named.get_tokens() if token.spelling.isidentifier()]
            return self._calls.unresolved(named.spelling or "".join(words[-1:]), [], self._object(named), arguments)
        if named.kind == K.DECL_REF_EXPR and target is not None and target.kind == K.OVERLOADED_DECL_REF:
            self._all(child for child in named.get_children() if child.kind != K.OVERLOADED_DECL_REF)
            return self._calls.unresolved(target.spelling, list(overloads(target)), None, arguments)
        if named.kind == K.DECL_REF_EXPR and target is not None and target.kind in FUNCTIONS:
            return self._calls.resolved(target, None, arguments)
        if named.kind == K.DECL_REF_EXPR and target is None:
            self._record.note_impurity("it calls what depends on a template's argument", may_change_anything=True)
        self._all(rest[1:])
        return self._calls.indirect(self._argument(rest[0]), arguments)

    def _cast(self, cast: Cursor) -> Places:
        children = list(cast.get_children())
        places = self._all(children)
        inner = [child for child in children if child.kind.is_expression()]
        if len(inner) != 1 or not types.is_pointer(cast.type):
            return places
        if types.is_array(inner[0].type):
            return self._record.temporary(places)
        is_number = TypeKind.UCHAR.value <= inner[0].type.get_canonical().kind.value <= TypeKind.INT128.value
        if is_number and cast.kind in (K.CSTYLE_CAST_EXPR, K.CXX_REINTERPRET_CAST_EXPR):
            self._record.note_impurity("it makes a pointer of a number", may_change_anything=True)
        return places

    def _list(self, braces: Cursor) -> Places:
        """Visit a braced list.

        libclang hides the constructors that it calls, so they are reached through their class.
        """
        values = self._all(braces.get_children())
        self._record.use_type(braces.type)
        class_ = types.class_of(braces.type)
        has_references = (
            class_ is not None
            and not is_library(class_)
            and any(types.is_reference(field.type) for field in types.unreferenced(braces.type).get_fields())
        )
        return (
            self._record.temporary(values | deeper(values))
            if has_references
            else self._record.copy_of(values, braces.type)
        )

    def _subscript(self, subscript: Cursor) -> Places:
        base, index = operands(subscript)
        places = self.visit(base)
        self.visit(index)
        return deeper(places) if types.is_pointer(base.type) else places | deeper(places)

    def _unary(self, operation: Cursor) -> Places:
        places = self._all(operation.get_children())
        match unary_operator(operation):
            case "*":
                return deeper(places)
            case "&":
                return self._record.temporary(places)
            case "++" | "--":
                self._record.write(places)
                return places
        return NOWHERE

    def _binary(self, operation: Cursor) -> Places:
        left, right = operands(operation)
        first, second = self.visit(left), self.visit(right)
        if operation.kind == K.COMPOUND_ASSIGNMENT_OPERATOR or operation.spelling == "=":
            self._record.write(first)
            self._record.copy(first, second, left.type)
            return first
        match operation.spelling:
            case ",":
                return second
            case ".*":
                return first
            case "->*":
                return deeper(first)
        return self._record.copy_of(first | second, operation.type)

    def _conditional(self, operation: Cursor) -> Places:
        _, *branches = map(self.visit, operands(operation))
        return NOWHERE.union(*branches)

    def _delete(self, deletion: Cursor) -> Places:
        self._record.write(deeper(self._all(deletion.get_children())))
        return NOWHERE

    def _return(self, statement: Cursor) -> Places:
        self._record.point(frozenset([call_place(self._returning, "result")]), self._all(statement.get_children()))
        return NOWHERE

    def _lambda(self, expression: Cursor) -> Places:
        """Visit a lambda. Its body counts as part of the function around it, whether it is called or not."""
        key = types.closure_name(expression.type)
        self._bind_parameters(expression, key)
        children = list(expression.get_children())
        for variable in (child.referenced for child in children if child.kind == K.VARIABLE_REF):
            if variable.location.offset > expression.extent.start.offset:  # a capture with an initializer
                self.initialize(variable, self._local(variable))
        outer, self._returning = self._returning, key
        self._all(child for child in children if child.kind not in (K.PARM_DECL, K.VARIABLE_REF))
        self._returning = outer
        return NOWHERE

    def _assembly(self, _: Cursor) -> Places:
        self._record.note_impurity("it holds assembly", may_change_anything=True)
        return NOWHERE


def _keeps_state(static: Cursor) -> bool:
    """Whether a static carries state between entries.

    A generator that each process seeds at random does not, nor does a distribution, which keeps only a spare number.
    """
    if types.is_stateless(static.type) or types.is_distribution(static.type):
        return False
    if not types.is_generator(static.type):
        return True
    parts = list(static.walk_preorder())
    numbers = [
        "".join(token.spelling for token in each.get_tokens()) for each in parts if each.kind == K.INTEGER_LITERAL
    ]
    has_seed_0 = (
        numbers == ["0"]
        and "TRandom" in static.type.get_canonical().spelling
        and not any(each.kind == K.DECL_REF_EXPR for each in parts)
    )
    return not (has_seed_0 or any(types.class_name(each.type) == "random_device" for each in parts))


def _needs_object(member: Cursor) -> bool:
    target = member.referenced
    return target is None or not (target.kind == K.VAR_DECL or target.is_static_method())
