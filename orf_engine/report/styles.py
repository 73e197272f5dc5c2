"""QGIS styles (QML) for the vector layers that jobs write. Users' text goes in as values, never as expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..options.reference import LABEL_FIELD, STRATUM_FIELD, STRATUM_SIZE_FIELD, WEIGHT_FIELD
from ..raster.maps.legend import xml_text
from ..spectra.classes import UNKNOWN_COLOUR, Classes

#: Upper limits of percent infested, and their colours: ColorBrewer's Oranges.
_ZONE_STEPS = ((5, "#feedde"), (10, "#fdd0a2"), (25, "#fdae6b"), (50, "#fd8d3c"), (75, "#e6550d"), (100, "#a63603"))
_DARK = "#1d262d"


class _Step(NamedTuple):
    """A range of values, and how the zones in it are drawn."""

    lower: float
    upper: float
    label: str
    colour: str
    alpha: int = 150


def validation_style(classes: Classes, fields: Sequence[str]) -> str:
    """Draw points white until labelled. The form offers the classes, and neither it nor the table shows the map's."""
    values = ["", *classes.in_reading_order(classes.names)]
    colours = ["#ffffff", *classes.in_reading_order(classes.colours)]
    symbols = "".join(_marker(k, colour, "circle", 2.8) for k, colour in enumerate(colours))
    choices = "".join(f'<Option type="Map">{_options({name: name})}</Option>' for name in values[1:])
    locked = "".join(f'<field name="{name}" editable="{int(name == LABEL_FIELD)}"/>' for name in fields)
    shown = "".join(
        f'<attributeEditorField name="{name}" index="{k}" showLabel="1"/>'
        for k, name in enumerate(fields)
        if name in (fields[0], LABEL_FIELD)
    )
    telling = (STRATUM_FIELD, WEIGHT_FIELD, STRATUM_SIZE_FIELD)  # Each has one value in each class of the map.
    columns = "".join(
        f'<column type="field" name="{name}" hidden="{int(name in telling)}" width="-1"/>' for name in fields
    )
    form = (
        f"<attributetableconfig><columns>{columns}</columns></attributetableconfig>"
        f'<fieldConfiguration><field name="{LABEL_FIELD}"><editWidget type="ValueMap"><config><Option type="Map">'
        f'<Option type="List" name="map">{choices}</Option></Option></config></editWidget></field></fieldConfiguration>'
        f"<editorlayout>tablayout</editorlayout><attributeEditorForm>{shown}</attributeEditorForm>"
        f'<editable>{locked}</editable><previewExpression>"{fields[0]}"</previewExpression>'
    )
    return _categorized(LABEL_FIELD, values, "Not labelled", symbols, form)


def error_style() -> str:
    """Draw points so that they stand out on any class colour."""
    return _style('type="singleSymbol"', "", _marker(0, "#ffffff", "diamond", 3.2))


def patch_style() -> str:
    """Draw patches as outlines, through which the map shows."""
    return _style('type="singleSymbol"', "", _fill(0, _DARK, 0, 0.25))


def proposed_labels_style(field: str, colours: Mapping[str, str]) -> str:
    """Draw labels as translucent squares, and those of any class that the user adds in white."""
    values = [*colours, ""]
    symbols = "".join(_fill(k, colours.get(value, "#ffffff"), 150, 0.3) for k, value in enumerate(values))
    return _categorized(field, values, "Other", symbols)


def new_patch_style() -> str:
    """Draw new patches as yellow triangles to steer to."""
    return _style('type="singleSymbol"', "", _marker(0, "#f0e442", "triangle", 3.6))


def zone_style(field: str, area_field: str, noun: str) -> str:
    """Draw zones translucent, and darker the higher the percentage in `field`.

    A zone without plants keeps its outline. One with no figure in `area_field` is grey, for not seen.
    """
    steps = [_Step(-2, -1, "No plants", _DARK, alpha=0)]
    lower = 0
    for upper, colour in _ZONE_STEPS:
        steps.append(_Step(lower, upper, f"{lower}-{upper}% {noun}", colour))
        lower = upper
    steps.append(_Step(-4, -3, "Not seen", UNKNOWN_COLOUR))
    return _graduated(f"if({area_field} is null, -3, coalesce({field}, -1))", steps)


def amount_zone_style(field: str, limits: Sequence[float], colours: Sequence[str]) -> str:
    """Draw zones translucent, in a colour for each step between `limits`. The first and last step have no end."""
    ends = [-1e30, *limits[1:-1], 1e30]
    labels = [f"under {limits[1]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(limits[1:-1])), f"over {limits[-2]:g}"]
    steps = zip(pairwise(ends), labels, colours, strict=True)
    return _graduated(field, [_Step(lower, upper, label, colour) for (lower, upper), label, colour in steps])


def _categorized(field: str, values: Sequence[str], label_of_empty: str, symbols: str, form: str = "") -> str:
    categories = "".join(
        f'<category value="{xml_text(value)}" label="{xml_text(value or label_of_empty)}" symbol="{k}" render="true"/>'
        for k, value in enumerate(values)
    )
    return _style(f'type="categorizedSymbol" attr="{field}"', f"<categories>{categories}</categories>", symbols, form)


def _graduated(value: str, steps: Sequence[_Step]) -> str:
    ranges = "".join(
        f'<range lower="{step.lower}" upper="{step.upper}" label="{step.label}" symbol="{k}" render="true"/>'
        for k, step in enumerate(steps)
    )
    symbols = "".join(_fill(k, step.colour, step.alpha, 0.6) for k, step in enumerate(steps))
    renderer = f'type="graduatedSymbol" graduatedMethod="GraduatedColor" attr="{value}"'
    return _style(renderer, f"<ranges>{ranges}</ranges>", symbols)


def _style(renderer: str, legend: str, symbols: str, form: str = "") -> str:
    categories = "Symbology|Fields|Forms|AttributeTable|LayerConfiguration" if form else "Symbology"
    body = f"<renderer-v2 {renderer}>{legend}<symbols>{symbols}</symbols></renderer-v2>{form}"
    return f'<qgis version="3.22" styleCategories="{categories}">{body}</qgis>\n'


def _marker(number: int, colour: str, shape: str, size: float) -> str:
    look = {"name": shape, "size": size, "color": _rgba(colour), "outline_color": _rgba(_DARK), "outline_width": 0.3}
    return _symbol(number, "marker", "SimpleMarker", look)


def _fill(number: int, colour: str, alpha: int, outline: float) -> str:
    look = {"color": _rgba(colour, alpha), "outline_color": _rgba(_DARK), "outline_width": outline}
    return _symbol(number, "fill", "SimpleFill", look)


def _symbol(number: int, kind: str, layer: str, look: Mapping[str, object]) -> str:
    inner = f'<layer class="{layer}" enabled="1"><Option type="Map">{_options(look)}</Option></layer>'
    return f'<symbol type="{kind}" name="{number}" alpha="1">{inner}</symbol>'


def _options(values: Mapping[str, object]) -> str:
    return "".join(
        f'<Option type="QString" name="{xml_text(name)}" value="{xml_text(str(value))}"/>'
        for name, value in values.items()
    )


def _rgba(colour: str, alpha: int = 255) -> str:
    return ",".join(map(str, (*bytes.fromhex(colour[1:]), alpha)))
