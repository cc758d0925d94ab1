"""Names that fit a legend or an axis, and still differ from each other."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .spec import Spec

WIDGET_LETTERS, CHART_LETTERS = 24, 40
GAP = "…"
STEM_LETTERS = 4
FILLERS = ("of", "the", "cell")  # these go without saying, so no gap marks them
USUAL_FORMS = {
    r"-positive\b": "+",
    r"-negative\b": "\N{MINUS SIGN}",
    r"\balpha-beta\b": "αβ",
    r"\bgamma-delta\b": "γδ",
    r"[,_\s]+": " ",
}


def short_names(names: Iterable[str], letters: int = CHART_LETTERS) -> dict[str, str]:
    """Each name in at most that many letters. A name that fits stays as it is, and no two read the same."""
    return _short_names(frozenset(map(str, names)), letters)


def short_labels(names: Iterable[str], letters: int = CHART_LETTERS) -> Spec:
    """The settings that make an axis or a legend write `short_names`. Its data keep the full ones."""
    changed = {name: short for name, short in short_names(names, letters).items() if short != name}
    if not changed:
        return {"labelLimit": 0}
    place = f"indexof({json.dumps(list(changed))}, datum.value)"
    return {"labelLimit": 0, "labelExpr": f"{json.dumps(list(changed.values()))}[{place}] || datum.label"}


@functools.lru_cache(maxsize=32)  # a slider redraws the same names many times a second
def _short_names(names: frozenset[str], letters: int) -> dict[str, str]:
    vocabulary = _Vocabulary(names)
    short = {name: name for name in sorted(names) if len(name) <= letters}
    taken = set(map(_reading, short))
    for name in sorted(names - short.keys(), key=lambda name: (len(name), name)):
        forms = _forms(name, vocabulary, letters)
        short[name] = next(form for form in forms if len(form) <= letters and _reading(form) not in taken)
        taken.add(_reading(short[name]))
    return short


class _Vocabulary:
    """The words of all the names, and which names have each."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names
        self.users: dict[str, set[str]] = defaultdict(set)
        for name in names:
            for word in _words(name):
                self.users[word].add(name)

    def is_common(self, word: str) -> bool:
        return word.islower() and len(self.users[word]) > max(1, len(self.names) / 2)

    def having(self, words: Iterable[str]) -> frozenset[str]:
        return self.names.intersection(*(self.users[word] for word in words))

    def stem(self, word: str) -> str:
        """The word's first letters, enough to tell it from the other words. Symbols such as CD45RA stay whole."""
        if not word.replace("-", "").isalpha():
            return word
        for length in range(STEM_LETTERS, len(word) - 1):
            start = word[:length]
            if start[-1] not in "aeiou-" and not any(other != word and other.startswith(start) for other in self.users):
                return f"{start}."
        return word


def _forms(name: str, vocabulary: _Vocabulary, letters: int) -> Iterator[str]:
    """Ever shorter ways to write a name. What tells it from the others goes last."""
    words = _words(name)
    shown = dict(enumerate(words))
    alike = vocabulary.having(words)

    def written() -> str:
        parts = (shown.get(place, "" if word in FILLERS else GAP) for place, word in enumerate(words))
        return re.sub(rf"(\.? ?{GAP} ?)+", GAP, " ".join(filter(None, parts)))

    def without(places: Iterable[int]) -> Iterator[str]:
        for place in places:
            others = [words[other] for other in shown if other != place]
            if place in shown and others and vocabulary.having(others) == alike:
                del shown[place]
                yield written()

    yield written()
    yield from without(place for place in reversed(range(len(words))) if words[place] in FILLERS)
    # A single letter, such as the T of a T cell, is no longer than the gap that would stand for it.
    longer = [place for place in shown if len(words[place]) > 1]
    commonest = sorted(longer, key=lambda place: (not words[place].islower(), -len(vocabulary.users[words[place]])))
    yield from without(place for place in commonest if vocabulary.is_common(words[place]))
    for place in sorted(shown, key=lambda place: -len(words[place])):
        shown[place] = vocabulary.stem(words[place])
        yield written()
    yield from without(commonest)
    yield from _cut(written(), letters, len(vocabulary.names))


def _cut(text: str, letters: int, n_names: int) -> Iterator[str]:
    """The last resort: a text's two ends and, if another name has the same, a number."""
    for number in range(1, n_names + 2):
        mark = f" #{number}" if number > 1 else ""
        room = letters - len(mark) - len(GAP)
        head = room // 2
        yield (text if len(text) <= room else text[:head] + GAP + text[head - room :]) + mark


def _words(name: str) -> list[str]:
    for pattern, form in USUAL_FORMS.items():
        name = re.sub(pattern, form, name)
    return name.split()


def _reading(text: str) -> str:
    """Gaps, stops and capitals are too slight a difference."""
    return re.sub(rf"[{GAP}.,\s]", "", text).casefold()
