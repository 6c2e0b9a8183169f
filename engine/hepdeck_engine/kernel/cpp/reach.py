"""Joins the summaries of all that an expression calls, to find what it depends on and what it changes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hepdeck_engine.cpp.program import Program
from hepdeck_engine.cpp.summary import EXPRESSION, Impurity, Place, Summary, call_place, digest
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.cpp.aliasing import Aliases
from hepdeck_engine.kernel.cpp.assumptions import Assumptions
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.variables import Variable

_HOW_TO_VOUCH = ". If it is, say so with hepdeck.pure"


class Analysis:
    """Tells what each expression of a parsed program does, and caches the answers."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._infos: dict[tuple[Expression, Assumptions], ExpressionInfo] = {}

    def info(self, expression: Expression, assumed: Assumptions) -> ExpressionInfo:
        if not (root := self.program.roots[expression]):
            return ExpressionInfo(impure_reason="it cannot be read", changed_columns=None)
        if (expression, assumed) not in self._infos:
            reach = _Reach(root, self.program.summaries, assumed)
            self._infos[expression, assumed] = reach.info(len(expression.columns))
        return self._infos[expression, assumed]


def is_computed(id_: str, summaries: Mapping[str, Summary]) -> bool:
    """Whether a global's initial value depends on more than code, such as on a file or on a mutable global."""
    return any(
        each.impurities or (each.id != id_ and each.variable and not each.variable.is_constant)
        for each in closure([id_], summaries)
    )


def closure(ids: Iterable[str], summaries: Mapping[str, Summary]) -> list[Summary]:
    waiting, seen = list(ids), set()
    while waiting:
        if (id_ := waiting.pop()) not in seen:
            seen.add(id_)
            waiting += [used for used, _ in summaries[id_].uses]
    return [summaries[id_] for id_ in seen]


class _Reach:
    def __init__(self, root: str, summaries: Mapping[str, Summary], assumed: Assumptions) -> None:
        self._root = root
        self._summaries = summaries
        self._assumed = assumed
        self._sent: dict[str, Variable] = {}
        self._models: set[str] = set()
        self._states: set[tuple[str, bool, bool]] = set()
        """The id of each reached declaration, whether it is used at the first call only, and whether by vouched code.
        """
        self._walk()
        self._reached = {id_: summaries[id_] for id_, _, _ in sorted(self._states)}
        self._walked = [summary for id_, summary in self._reached.items() if not self._is_given(id_)]
        self._persistent = {id_: each.variable for id_, each in self._reached.items() if each.variable}
        self._persistent |= {id_: static for each in self._walked for id_, static in each.statics.items()}

    def info(self, columns: int) -> ExpressionInfo:
        objects = {f"column {position}": position for position in range(columns)}
        stores = {store for summary in self._walked for store in summary.stores}
        stores |= {(call_place(self._root, position), Place(name)) for name, position in objects.items()}
        aliases = Aliases(stores, [*self._persistent, *objects])
        impurities, lifted = self._impurities()
        generators = [each for each in self._persistent.values() if each.is_generator and not self._is_scratch(each)]
        impurities += [
            Impurity(f"{each.name} gives random numbers")
            for each in self._persistent.values()
            if each.is_generator and each.kind == "global"
        ]
        changed, filled, refusals = self._writes(aliases, objects)
        for variable in self._scratch_that_is_only_read(aliases):
            if not self._is_named(variable.name, self._assumed.vouched):
                impurities.append(Impurity(f"{variable.name}, which each worker sets up, is not known to be pure"))
        if changed:
            impurities.append(Impurity("it may change a column"))
        handed_out, more_refusals = self._handed_out(aliases)
        latched = {self._sent[id_].name for id_, is_once, _ in self._states if is_once and id_ in self._sent}
        first = min(impurities, key=lambda impurity: bool(impurity.names), default=None)
        return ExpressionInfo(
            code=self._code(),
            sent=(*sorted(self._sent.values(), key=lambda each: each.name), *handed_out),
            generators=tuple(each for each in generators if each.kind == "global"),
            filled=frozenset(filled),
            latched=frozenset(latched | filled),
            latches_unseen=any(impurity.is_once for impurity in impurities),
            impure_reason=first.reason + _HOW_TO_VOUCH * first.reason.endswith("pure") if first else None,
            relies_on_vouching=lifted
            or any(each.kind == "global" and self._is_scratch(each) for each in self._persistent.values()),
            uses_scratch=any(map(self._is_scratch, self._persistent.values()))
            or any(self._is_named(each.name, self._assumed.scratch) for each in self._walked),
            reached=frozenset(self._reached),
            calls_unseen=any(each.is_only_declared for each in self._reached.values())
            or any(impurity.may_change_anything for impurity in impurities),
            unseen_names=frozenset(
                name for each in self._walked for impurity in each.impurities for name in _outermost(impurity.names)
            ),
            changed_columns=None
            if any(impurity.may_change_anything for impurity in impurities)
            else frozenset(changed),
            refusal=next(iter([*refusals, *more_refusals]), None),
        )

    def _walk(self) -> None:
        waiting = [(self._root, False, False)]
        while waiting:
            id_, is_once, is_vouched = waiting.pop()
            summary = self._summaries[id_]
            is_vouched = is_vouched or self._is_named(summary.name, self._assumed.vouched)
            if (id_, is_once, is_vouched) in self._states:
                continue
            self._states.add((id_, is_once, is_vouched))
            if summary.variable and summary.name in self._assumed.models:
                self._models.add(id_)
            elif summary.variable and self._is_sent(summary, summary.variable):
                self._sent[id_] = summary.variable
                waiting += [(used, is_once, is_vouched) for used in summary.types]
            else:
                waiting += [(used, is_once or only_once, is_vouched) for used, only_once in summary.uses]

    def _is_sent(self, summary: Summary, variable: Variable) -> bool:
        if variable.is_generator or variable.name in self._assumed.unsent or self._is_scratch(variable):
            return False
        return not variable.is_constant or (
            "(lambda at " not in summary.type and is_computed(summary.id, self._summaries)
        )

    def _impurities(self) -> tuple[list[Impurity], bool]:
        """Return the impurities that remain, and whether `hepdeck.pure` has lifted any."""
        standing, lifted = [], False
        for id_, is_once, is_vouched in sorted(self._states):
            for impurity in () if self._is_given(id_) else self._summaries[id_].impurities:
                if is_vouched or impurity.names & self._assumed.vouched:
                    lifted = True
                else:
                    standing.append(replace(impurity, is_once=impurity.is_once or is_once))
        return standing, lifted

    def _writes(self, aliases: Aliases, columns: Mapping[str, int]) -> tuple[set[int], set[str], list[str]]:
        changed, filled, refusals = set(), set(), set()
        for id_, is_once, is_vouched in self._states:
            summary = self._summaries[id_]
            for write in () if self._is_given(id_) else summary.writes:
                is_trusted = bool(write.unseen_callee) and (is_vouched or self._is_lifted(summary, write.unseen_callee))
                for target in aliases.objects(write.place):
                    variable = self._persistent.get(target)
                    if target in columns and not is_trusted:
                        changed.add(columns[target])
                    if (
                        not variable
                        or self._is_scratch(variable)
                        or (variable.is_generator and variable.kind == "global")
                    ):
                        continue
                    if write.is_once or is_once:
                        filled.update([variable.name] if target in self._sent else [])
                    elif variable.is_generator:
                        refusals.add(_static_generator(variable, summary))
                    # Workers check whether unseen code has changed a global. They cannot see a static.
                    elif not write.unseen_callee or (variable.kind == "static" and not is_trusted):
                        refusals.add(_written(variable, summary))
        return changed, filled, sorted(refusals)

    def _scratch_that_is_only_read(self, aliases: Aliases) -> list[Variable]:
        """Return the scratch globals that the expression never writes: other code, such as `initialize`, sets them."""
        writes = (write for each in self._walked for write in each.writes if not (write.unseen_callee or write.is_once))
        written = {target for write in writes for target in aliases.objects(write.place)}
        unwritten = (each for id_, each in self._persistent.items() if id_ not in written and not each.is_constant)
        return [each for each in unwritten if each.kind == "global" and self._is_scratch(each)]

    def _is_lifted(self, summary: Summary, callee: str | None) -> bool:
        return any(
            callee in impurity.names and impurity.names & self._assumed.vouched for impurity in summary.impurities
        )

    def _handed_out(self, aliases: Aliases) -> tuple[list[Variable], list[str]]:
        """Return the statics to send, and refusals for those that cannot be sent.

        A function that returns access to its static lets the kernel change that static, as if it were a global.
        """
        sent, refusals = [], []
        for summary in (each for each in self._walked if each.result):
            result = Place(call_place(summary.id, "result").variable, 1 if summary.result == "reference" else 2)
            for id_ in sorted(aliases.objects(result) & summary.statics.keys()):
                static = summary.statics[id_]
                if (
                    static.is_generator
                    or self._is_scratch(static)
                    or self._is_named(summary.name, self._assumed.scratch)
                ):
                    continue
                if summary.call and summary.call not in self._assumed.unsent:
                    is_optional = summary.result == "pointer"
                    sent.append(Variable(id_, summary.call, "global", is_constant=is_optional, classes=summary.classes))
                elif summary.result == "reference":
                    refusals.append(
                        f"it reads the static {static.name}, which {summary.name} lets its callers change. "
                        f"Workers cannot be given its value: make it a global, or return a const reference."
                    )
        return sent, refusals

    def _code(self) -> dict[str, str]:
        digests: dict[str, list[str]] = {}
        for id_, summary in self._reached.items():
            name = "" if id_ == self._root else summary.name
            digests.setdefault(name, []).append(summary.type if id_ in self._sent else summary.digest)
        for id_ in self._models:
            digests[self._summaries[id_].name] += [each.digest for each in closure([id_], self._summaries)]
        return {name: digest(*sorted(each)) for name, each in sorted(digests.items())}

    def _is_given(self, id_: str) -> bool:
        """Whether the declaration is a global that has its value before the event loop."""
        return id_ in self._sent or id_ in self._models

    def _is_scratch(self, variable: Variable) -> bool:
        return self._is_named(variable.name, self._assumed.scratch)

    @staticmethod
    def _is_named(name: str, names: frozenset[str]) -> bool:
        """Whether `name` is among `names`, with or without its namespaces."""
        return any(name == each or name.endswith(f"::{each}") for each in names)


def _outermost(names: frozenset[str]) -> frozenset[str]:
    """Return the outermost scope of a qualified name among `names`, or else all of them."""
    return frozenset(name.partition("::")[0] for name in names if "::" in name) or names


def _by(summary: Summary) -> str:
    return "" if summary.name.startswith(EXPRESSION) else f", in {summary.name}"


def _written(variable: Variable, writer: Summary) -> str:
    return (
        f"it changes the {variable.kind} {variable.name}{_by(writer)}. Each worker has its own, so the result would "
        f"depend on how the entries are shared out. If no entry's result depends on what others have left in it, "
        f"say so with hepdeck.scratch({variable.name!r})."
    )


def _static_generator(variable: Variable, writer: Summary) -> str:
    return (
        f"it draws from the static generator {variable.name}{_by(writer)}, so every worker would draw the same "
        f"numbers. Make it a global, which is seeded for each chunk. If it is seeded anew for each entry, say so with "
        f"hepdeck.scratch({variable.name!r})."
    )
