from collections import Counter

from rerun.chunk import RrdReader

from support.cli import call_cli


def export_row_counts(root):
    """Return the number of rows of each entity, as Rerun reads them."""
    assert call_cli("export", root, "--format", "rerun") == 0
    row_counts = Counter()
    for chunk in RrdReader(root / "p1/a.rrd").stream():
        row_counts[chunk.entity_path] += chunk.num_rows
    return row_counts


def test_export_rerun_has_images_skeletons_and_interactions(root):
    row_counts = export_row_counts(root)
    entities = ("/image", "/image/left/skeleton", "/contact/right", "/interactions")
    assert [row_counts[entity] for entity in entities] == [76, 76, 76, 1]


def test_export_rerun_missing_footage_omits_only_images(root, tmp_path):
    (tmp_path / "a.mp4").unlink()
    row_counts = export_row_counts(root)
    assert (row_counts["/image"], row_counts["/image/left/skeleton"]) == (0, 76)
