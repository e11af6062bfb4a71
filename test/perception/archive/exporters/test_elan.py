from pympi import Eaf

from support.cli import call_cli


def test_export_elan_has_corrected_annotations(root):
    assert call_cli("export", root, "--format", "elan") == 0
    document = Eaf(str(root / "p1/a.eaf"))
    assert {tier: document.get_annotation_data_for_tier(tier) for tier in document.get_tier_names()} == {
        "left object": [(1000, 2000, "<mug> & 杯")],
        "left grasp": [(1000, 2000, "power")],
        "right object": [],
        "right grasp": [],
    }


def test_export_elan_links_video(root, tmp_path):
    call_cli("export", root, "--format", "elan", "--out", tmp_path / "elan")
    (media,) = Eaf(str(tmp_path / "elan/p1/a.eaf")).media_descriptors
    assert (media["MEDIA_URL"], media["RELATIVE_MEDIA_URL"]) == ((tmp_path / "a.mp4").as_uri(), "./../../a.mp4")


def test_export_elan_edited_file_is_preserved(root):
    call_cli("export", root, "--format", "elan")
    (root / "p1/a.eaf").write_text("my annotations")
    call_cli("export", root, "--format", "elan")
    assert (root / "p1/a.before-1.eaf").read_text() == "my annotations"
