"""The parts from which each API's checks are built."""

from types import NoneType

NUMBER = (int, float, NoneType)
OPTIONAL_STR = (str, NoneType)
OPTIONAL_DICT = (dict, NoneType)
OPTIONAL_BOOL = (bool, NoneType)
CONTENT = (str, list)


class InvalidRequestError(Exception):
    def __init__(self, where, problem):
        super().__init__(f"{where}: {problem}")
        self.where = where


def require(condition, where, problem):
    if not condition:
        raise InvalidRequestError(where, problem)


class Shape:
    """An object's required and optional keys, each with its types."""

    def __init__(self, required, optional=None):
        self._required = required.keys()
        self._types = {
            key: types if isinstance(types, tuple) else (types,) for key, types in (required | (optional or {})).items()
        }

    def check(self, value, where, open_ended=False):
        require(type(value) is dict, where, "Input should be an object")
        for key, item in value.items():
            types = self._types.get(key)
            if types is None:
                if open_ended:
                    continue
                raise InvalidRequestError(_path(where, key), "Extra inputs are not permitted")
            # isinstance would let True pass for an integer.
            if type(item) not in types:
                legal = " or ".join(each.__name__ for each in types)
                raise InvalidRequestError(_path(where, key), f"Input should be {legal}, found {item!r:.60}")
        for key in self._required:
            if key not in value:
                raise InvalidRequestError(_path(where, key), "Field required")


def tagged(value, shapes, where, tag="type"):
    """Check `value` against the shape that its tag selects, and return the tag."""
    require(type(value) is dict, where, "Input should be an object")
    kind = value.get(tag)
    if type(kind) is not str or kind not in shapes:
        raise InvalidRequestError(f"{where}.{tag}", f"Input should be one of {list(shapes)}, found {kind!r}")
    shapes[kind].check(value, where)
    return kind


def without(value, keys):
    """`value` less the keys that one provider adds to a shape."""
    return {key: item for key, item in value.items() if key not in keys} if keys and type(value) is dict else value


def one_of(value, legal, where):
    require(value in legal, where, f"Input should be one of {list(legal)}, found {value!r}")


def matches(value, pattern, where):
    if not pattern.fullmatch(value):
        raise InvalidRequestError(where, f"String should match pattern '^{pattern.pattern}$'")


def not_blank(text, where):
    require(text and not text.isspace(), where, "text content must contain non-whitespace text")


def check_schema(schema, where):
    require(schema.get("type") == "object", f"{where}.type", "Input should be 'object'")
    properties, required = schema.get("properties") or {}, schema.get("required") or []
    require(
        type(properties) is dict and all(type(each) in (dict, bool) for each in properties.values()),
        f"{where}.properties",
        "Input should be an object of JSON schemas",
    )
    require(
        type(required) is list and all(type(each) is str for each in required),
        f"{where}.required",
        "Input should be a list of strings",
    )


def check_forced_choice(request, name, tools):
    require(request.traits.takes_forced_choice, "tool_choice", f"{request.model} does not support forced tool use")
    require(name is None or name in tools, "tool_choice", f"Tool {name!r} not found in provided tools")


def _path(where, key):
    return f"{where}.{key}" if where else key
