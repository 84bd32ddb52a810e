"""Users' YAML, read as the JSON that they meant.

PyYAML's loaders follow YAML 1.1, in which `NO` is false, `1e-3` is text and `010` is eight. They
also keep the last of two equal keys, and put no bound on aliases. So only its parser is used.
"""

import re
from collections.abc import Collection, Iterator

import yaml

from vitrify.usecases.documents import MalformedError

MOST_LEVELS = 20
MOST_VALUES = 200_000
_MOST_CHARACTERS = 10_000_000

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_MERGE = "<<"
_ADVICE = {
    rb"^```": "is a code fence: leave it out",
    rb"^ *\t": "is indented with a tab: use spaces",
    "\N{NO-BREAK SPACE}".encode(): "holds a no-break space: use an ordinary one",
    rb"^ *//": "starts with `//`: a comment starts with `#`",
}


def parse_yaml(content: bytes, text_fields: Collection[str] = ()) -> object:
    """Keys stay text, as do the values of `text_fields`, so that an id of `1.10` keeps its zero."""
    try:
        return _Reader(yaml.parse(content, yaml.CSafeLoader), text_fields).document()
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise MalformedError(f"not valid YAML: {line}{error.problem}{_advice(content)}") from None
    except yaml.YAMLError:
        raise MalformedError("not valid YAML: save it as plain text in UTF-8") from None


class _Reader:
    def __init__(self, events: Iterator[yaml.Event], text_fields: Collection[str]) -> None:
        self._events = events
        self._text_fields = text_fields
        self._anchors: dict[str | None, list[yaml.Event]] = {}
        self._seen: list[yaml.Event] = []
        self._replay: list[yaml.Event] = []
        self._characters = 0

    def document(self) -> object:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise MalformedError("the file is empty")
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(after := self._next(), yaml.StreamEndEvent):
            raise _fault(after, "a file holds one document")
        return value

    def _next(self) -> yaml.Event:
        """An alias is replaced by the events of its anchor, which count against the limits."""
        event = self._replay.pop() if self._replay else next(self._events)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _fault(event, "an alias needs a complete anchor before it")
            self._replay = self._anchors[event.anchor][::-1]
            event = self._replay.pop()
        self._seen.append(event)
        self._characters += len(getattr(event, "value", ""))
        if len(self._seen) > MOST_VALUES or self._characters > _MOST_CHARACTERS:
            raise _fault(event, f"with its aliases it is over {MOST_VALUES:,} values or 10 MB")
        return event

    def _value(self, event: yaml.Event, level: int, as_text: bool = False) -> object:
        if level > MOST_LEVELS:
            raise _fault(event, f"it is nested more than {MOST_LEVELS} deep")
        tag, start = getattr(event, "tag", None), len(self._seen) - 1
        if tag not in (None, "tag:yaml.org,2002:str"):
            raise _fault(event, "tags are not allowed")
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or tag else _scalar(event.value, as_text)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, level + 1) for item in self._items()]
        else:
            value = self._mapping(level)
        # Events that are being replayed come with their anchors, which must not be set again.
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self._anchors[event.anchor], event.anchor = self._seen[start:], None
        return value

    def _items(self) -> Iterator[yaml.Event]:
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, level: int) -> dict[str, object]:
        own: dict[str, object] = {}
        for key in self._items():
            if not isinstance(key, yaml.ScalarEvent):
                raise _fault(key, "a key must be text")
            if key.value in own:
                raise _fault(key, f"the key {key.value[:64]!r} is given twice")
            own[key.value] = self._value(self._next(), level + 1, key.value in self._text_fields)
        merged = own.pop(_MERGE, [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise _fault(self._seen[-1], f"`{_MERGE}` takes a mapping")
            own |= {name: value for name, value in defaults.items() if name not in own}
        return own


def _advice(content: bytes) -> str:
    """The usual causes that cannot be seen in an editor, or that the parser does not name."""
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, content, re.MULTILINE):
            line = content.count(b"\n", 0, found.start()) + 1
            return f"; line {line} {advice}"
    return ""


def _scalar(text: str, as_text: bool) -> object:
    if text.lower() in _WORDS and not (as_text and _WORDS[text.lower()] is not None):
        return _WORDS[text.lower()]
    if as_text or not _NUMBER.fullmatch(text):
        return text
    return int(text) if _INTEGER.fullmatch(text) else float(text)


def _fault(event: yaml.Event, cause: str) -> MalformedError:
    line = f"line {event.start_mark.line + 1}: " if event.start_mark else ""
    return MalformedError(f"not valid YAML: {line}{cause}")
