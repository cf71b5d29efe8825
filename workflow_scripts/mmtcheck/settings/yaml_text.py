"""Settings as people write them in YAML."""

from pathlib import Path
from typing import Any

import yaml

from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 200_000, 10_000, 20


def read_yaml(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} has over {MAX_BYTES:,} bytes, which is the limit for a file of settings.")
    return parse_yaml("\n".join(stream_lines(path)), path)


def parse_yaml(text: str, origin: object) -> dict[str, Any]:
    try:
        loader = yaml.SafeLoader(text)
        if not isinstance(root := loader.get_single_node(), yaml.MappingNode):
            raise InputError(f"{origin} should hold settings, written as 'key: value'.")
        _check(root, origin)
        return dict(loader.construct_document(root))
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        pasted = " The text has a no-break space, which YAML does not take for a space." if "\xa0" in text else ""
        raise InputError(f"{origin}{line}: not valid YAML ({error.problem}).{pasted}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{origin}: not valid YAML ({error}).") from error


def _check(root: yaml.Node, origin: object) -> None:
    """PyYAML would let a repeated key replace the first, and aliases can make a few lines endless."""
    waiting = [(root, 0)]
    for node, depth in waiting:
        if len(waiting) > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{origin} holds over {MAX_VALUES:,} values, or nests them over {MAX_DEPTH} deep.")
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen: set[str] = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        where = f"{origin}, line {key.start_mark.line + 1}"
                        raise InputError(f"{where}: '{key.value}' is set twice. Join the two.")
                    seen.add(key.value)
                waiting.append((value, depth + 1))
