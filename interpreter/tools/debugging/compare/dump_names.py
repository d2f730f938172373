"""Which tensor a dump holds, by its name. docs/mismatch.md has the rules."""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping

from motelite.schema.errors import InputError
from motelite.schema.model import Subgraph

_NUMBER = r"(\d{1,9})(?!\d)"
_BY_OP = re.compile(rf"(?:op|operator|node|layer)_?{_NUMBER}_?(.*)")
_BY_TENSOR = re.compile(rf"(?:t|tensor)_?{_NUMBER}(?:_.*)?")
_BY_END = re.compile(rf"(in|out)(?:put)?_?(?:{_NUMBER})?")
_BARE = re.compile(rf"{_NUMBER}_?(.*)")
_OUTPUT_SUFFIX = re.compile(r"(.*?)(?:(?:^|_)out(?:put)?_?(\d{1,9})?)?")
_PARAMETER = re.compile(
    r"""(?:.*_)?(?:in(?:put)?\d*|weights?|filters?|bias|multiplier|shift|scale|zero_point|table|axes)
    |(?:kernel|option)_.*""",
    re.VERBOSE,
)
# A heading may say more than the name, as in (1x8x8), 'conv', int8, or first 10 values.
_ASIDE = re.compile(
    r"""\([^()]*\)|\[[^\[\]]*\]|'[^']*'|"[^"]*"|\b(?:shape|size|type|dims|scale)\b.*"""
)
_BRACKETED_NUMBER = re.compile(r"\b(tensor|op|operator|node|layer)s? ?[\[(](\d+)[\])]")
_ENDS_IN_TENSOR = re.compile(rf"(?:(in|out)put)?_tensor_?{_NUMBER}$")
_FILLER = re.compile(
    r"""(?<![^_])(?:first_\d+|\d+_(?:values|bytes|elements)|\d+(?:x\d+)+|u?int\d+|float\d*|tensor(?!_?\d)
    |values|data|dump|raw|model|the|of|(?:de)?quantized|(?<!\d_)out(?:put)?(?=_of_))(?![^_])""",
    re.VERBOSE,
)


def _words(name: str) -> str:
    """Drops letter case and punctuation, since a file name cannot hold all that a tensor's can."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


class LayerNames:
    """The names by which dumps and headings may call a subgraph's inputs and its ops' outputs."""

    def __init__(self, graph: Subgraph) -> None:
        self._graph = graph
        self.heading = functools.lru_cache(maxsize=1024)(self._heading)  # A log repeats itself.
        written = (tensor for op in graph.operators for tensor in op.outputs)
        self.activations = {*graph.inputs, *written}
        self._by_name: dict[str, set[int]] = defaultdict(set)
        for tensor in self.activations:
            if name := _words(graph.tensors[tensor].name):
                self._by_name[name].add(tensor)

    def assign(self, stems: Mapping[str, str]) -> dict[int, str]:
        """The label of each tensor's dump. `stems` has each dump's name without its suffix."""
        words = {label: _words(stem) for label, stem in stems.items()}
        numbered = self._numbered({k: v for k, v in words.items() if v not in self._by_name})
        assigned: dict[int, str] = {}
        for label, name in words.items():
            tensors = {numbered[label]} if label in numbered else self._candidates(label, name)
            if len(tensors) > 1:
                choices = " or ".join(f"t{tensor}" for tensor in sorted(tensors)[:4])
                raise InputError(f"the name of {label} fits several tensors; call it {choices}")
            for tensor in tensors:
                if assigned.setdefault(tensor, label) != label:
                    raise InputError(f"{assigned[tensor]} and {label} are both tensor {tensor}")
        return assigned

    def is_parameter(self, stem: str) -> bool:
        """Whether it names something that an op reads, as op3_input and op3_weights do."""
        match = _BY_OP.fullmatch(_words(stem))
        return bool(match and _PARAMETER.fullmatch(match[2]))

    def _candidates(self, label: str, name: str) -> set[int]:
        """Every tensor that the name may mean."""
        found = set(self._by_name.get(name, ()))
        if match := _BY_OP.fullmatch(name):
            op, count = int(match[1]), len(self._graph.operators)
            if op >= count and not found:
                raise InputError(f"{label} names op {op}, but the ops are 0 to {count - 1}")
            found |= self._of_op(op, match[2])
        elif match := _BY_TENSOR.fullmatch(name):
            found |= {int(match[1])} & self.activations
        elif (match := _BY_END.fullmatch(name)) and not found:
            ends = self._graph.inputs if match[1] == "in" else self._graph.outputs
            found |= _chosen(ends, match[2]) & self.activations
        return found

    def _heading(self, title: str) -> int | None:
        """The tensor that a line's words stand for. A logger's own label may come before them."""
        if not any(map(str.isalpha, title)):
            return None
        bare = _ASIDE.sub(" ", _BRACKETED_NUMBER.sub(r"\1 \2", title.casefold())).strip(" :=")
        names = (_words(_FILLER.sub("", _words(part))) for part in (bare, bare.split(": ")[-1]))
        for name in (_words(title), *names):
            if len(found := self._headed(name)) > 1:
                choices = " or ".join(f"tensor {tensor}" for tensor in sorted(found)[:4])
                raise InputError(f"heading {title!r:.40} fits several tensors; call it {choices}")
            if found:
                return min(found)
        return self._last_named(_words(bare))

    def _last_named(self, name: str) -> int | None:
        """Reads "dumping tensor 15". In "output tensor 0", the number may count the outputs."""
        if (match := _ENDS_IN_TENSOR.search(name)) is None:
            return None
        ends = {"in": self._graph.inputs, "out": self._graph.outputs}.get(match[1], ())
        tensor = int(match[2])
        if tensor < len(ends) and tensor not in ends:
            return ends[tensor]
        return tensor if tensor in self.activations else None

    def _headed(self, name: str) -> set[int]:
        """This is stricter than for a file's name, as "tensor 3 took: 12" is a message."""
        if match := _BY_TENSOR.fullmatch(name):
            rest = _OUTPUT_SUFFIX.fullmatch(name[match.end(1) :].lstrip("_"))
            return self._of_tensor(int(match[1]), rest[1] if rest else "")
        if match := _BY_OP.fullmatch(name):
            return self._of_op(int(match[1]), match[2])
        return self._candidates(name, name)

    def _numbered(self, names: Mapping[str, str]) -> dict[str, int]:
        """Bare numbers count ops or tensors: whichever fits all of them."""
        as_ops, as_tensors, numbers = {}, {}, {}
        for label, name in names.items():
            if match := _BARE.fullmatch(name):
                number, rest = int(match[1]), match[2]
                by_op, by_tensor = self._of_op(number, rest), self._of_tensor(number, rest)
                if by_op or by_tensor or not rest:
                    as_ops[label], as_tensors[label], numbers[label] = by_op, by_tensor, match[1]
        fitting = [each for each in (as_ops, as_tensors) if all(len(t) == 1 for t in each.values())]
        if not fitting or fitting[0] != fitting[-1]:
            label, digits = next(iter(numbers.items()))
            raise InputError(
                f"it is not clear whether names like {label} count ops or tensors; "
                f"start each with op or with t, as in op{digits} or t{digits}"
            )
        return {label: min(tensors) for label, tensors in fitting[0].items()}

    def _of_tensor(self, tensor: int, rest: str) -> set[int]:
        fits = tensor in self.activations and _begins(self._graph.tensors[tensor].name, rest)
        return {tensor} if fits else set()

    def _of_op(self, index: int, rest: str) -> set[int]:
        """`rest` must describe an output, so that op3_input or op3_weights is not taken for one."""
        match = _OUTPUT_SUFFIX.fullmatch(rest)
        if index >= len(self._graph.operators) or match is None:
            return set()
        op, tensors = self._graph.operators[index], self._graph.tensors
        return {
            tensor
            for tensor in _chosen(op.outputs, match[2])
            if _begins(op.name, match[1]) or _begins(tensors[tensor].name, match[1])
        }


def _chosen(tensors: tuple[int, ...], position: str | None) -> set[int]:
    return set(tensors if position is None else tensors[int(position) :][:1])


def _begins(name: str, start: str) -> bool:
    return _words(name).replace("_", "").startswith(start.replace("_", ""))
