"""Finding `dataq.yaml`, and saying where it is wrong."""

import os
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dataq_dagster.config.settings import Settings
from dataq_dagster.model.errors import SettingsError

FILE_NAME = "dataq.yaml"
MAX_BYTES = 1_000_000

Place = Sequence[str | int]


def settings_path(given: Path | None = None) -> Path:
    path = (given or Path(os.environ.get("DATAQ_CONFIG") or FILE_NAME)).expanduser().absolute()
    is_folder = path.is_dir() if path.exists() else not path.suffix
    return path / FILE_NAME if is_folder else path


def load_settings(given: Path | None = None) -> Settings:
    """Read the given file, else the one that `DATAQ_CONFIG` names, else the working folder's."""
    path = settings_path(given)
    root, data = _parse(path)
    try:
        settings = Settings.model_validate(data or {}, context={"folder": path.parent})
    except ValidationError as error:
        faults = [_describe(path, root, fault) for fault in error.errors(include_url=False)]
        raise SettingsError("\n".join(faults)) from None
    if settings.store.is_file():
        line, _ = _find(root, ["store"])
        raise SettingsError(f"{path}:{line}: store: {settings.store} is a file. Name a folder for DataQ to keep.")
    return settings


def _parse(path: Path) -> tuple[yaml.Node | None, object]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes. Is it your {FILE_NAME}?")
        loader = yaml.SafeLoader(path.read_bytes())
        root = loader.get_single_node()
        if root is not None:
            _refuse_repeated_keys(path, root, set())
        return root, None if root is None else loader.construct_document(root)
    except FileNotFoundError:
        raise SettingsError(f"{path} does not exist. Run `dataq init`, or name a file with --config.") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Use plain spaces (not tabs or no-break ones), and quote a value that has a *, colon or backslash."
        raise SettingsError(f"{path}:{line}: not valid YAML: {error.problem}. {advice}") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError):
        raise SettingsError(f"{path} holds an impossible date or is nested too deeply.") from None


def _refuse_repeated_keys(path: Path, node: yaml.Node, visited: set[int]) -> None:
    if id(node) in visited or isinstance(node, yaml.ScalarNode):
        return
    visited.add(id(node))
    keys: set[str] = set()
    for child in node.value:
        if isinstance(node, yaml.MappingNode):
            key, child = child
            if str(key.value) in keys:
                raise SettingsError(f"{path}:{key.start_mark.line + 1}: '{key.value}' is given twice. Keep one.")
            keys.add(str(key.value))
        _refuse_repeated_keys(path, child, visited)


def _describe(path: Path, root: yaml.Node | None, fault: ErrorDetails) -> str:
    line, place = _find(root, fault["loc"])
    return f"{path}:{line}: {place or 'top level'}: {_advice(fault)}"


def _find(node: yaml.Node | None, steps: Place) -> tuple[int, str]:
    """The line and the dotted place of a fault. Steps that the file lacks, such as a union's tag, are passed over."""
    line, place = 1, ""
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line, place = node.start_mark.line + 1, f"{place}[{step}]"
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line, place = value, key.start_mark.line + 1, f"{place}.{step}"
    return line, place.lstrip(".")


def _advice(fault: ErrorDetails) -> str:
    last = str(fault["loc"][-1]) if fault["loc"] else ""
    context = fault.get("ctx", {})
    match fault["type"]:
        case "extra_forbidden":
            return "unknown key. " + _likely(last, _keys_at(fault["loc"][:-1]))
        case "missing":
            return f"add the required key '{last}'."
        case "union_tag_not_found":
            return f"add the required key {context['discriminator']}."
        case "union_tag_invalid":
            choices = context["expected_tags"].replace("'", "").split(", ")
            return f"unknown {context['discriminator']}. " + _likely(context["tag"], choices)
        case "string_pattern_mismatch" if last == "name":
            return "should be up to 64 of A-Z, a-z, 0-9, - and _, and start with a letter or digit."
        case "string_pattern_mismatch" if last == "url":
            return "should be an address that starts with http:// or https://."
        case "tuple_type":
            return "should be a list, with each item on a line that starts with '- '."
        case "model_type" | "model_attributes_type":
            return "should be `key: value` lines."
        case _:
            return fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".") + "."


def _likely(typed: str, choices: Sequence[str]) -> str:
    close = get_close_matches(typed.lower(), choices, n=1, cutoff=0.7)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def _keys_at(steps: Place) -> list[str]:
    models: list[type[BaseModel]] = [Settings]
    for step in map(str, steps):
        tagged = [model for model in models if len(models) > 1 and step in _tags(model)]
        fields = [model.model_fields[step] for model in models if step in model.model_fields]
        models = tagged or [inner for field in fields for inner in _models_in(field.annotation)] or models
    return sorted({field.alias or key for model in models for key, field in model.model_fields.items()})


def _tags(model: type[BaseModel]) -> list[object]:
    return [tag for field in model.model_fields.values() for tag in get_args(field.annotation)]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
