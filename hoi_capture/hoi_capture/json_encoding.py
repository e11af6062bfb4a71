"""Serializes the rig's records."""

import json

import msgspec

type Vector3 = tuple[float, float, float]


def encode_json(record: msgspec.Struct) -> str:
    """Raise ValueError for NaN and infinity, which msgspec's encoder would write as null."""
    return json.dumps(msgspec.to_builtins(record), allow_nan=False)
