import pyarrow.parquet as pq

from support.cli import call_cli, read_jsonl


def test_export_parquet_has_row_for_each_hand(root):
    assert call_cli("export", root, "--format", "parquet") == 0
    rows = pq.read_table(root / "hands.parquet").to_pylist()
    hand = read_jsonl(root / "p1/a.jsonl")[30]["hands"][0]
    assert len(rows) == 2 * 76
    assert [rows[60][column] for column in ("recording", "frame", "side", "object_id")] == ["p1/a", 30, "left", 1]
    assert round(rows[60]["index_tip_y_px"], 2) == hand["joints"][8][1]
    assert (rows[60]["object_box_x2"], rows[60]["wrist_position_z"]) == (40, None)


def test_export_parquet_follows_corrections(root):
    call_cli("export", root, "--format", "parquet")
    rows = pq.read_table(root / "hands.parquet").to_pylist()
    in_interactions = [(row["side"], row["object_name"]) for row in rows if row["interaction_start_s"] is not None]
    assert in_interactions == [("left", "<mug> & 杯")] * 26
