from hoi_perception.jobs import fingerprints


def test_code_fingerprint_nested_module_edited_changes(tmp_path, monkeypatch):
    module = tmp_path / "pipeline/tracking/tracker.py"
    module.parent.mkdir(parents=True)
    module.write_text("THRESHOLD = 1")
    monkeypatch.setattr(fingerprints, "PACKAGE_DIRECTORY", tmp_path)
    before = fingerprints.compute_code_fingerprint()
    module.write_text("THRESHOLD = 1.5")
    assert fingerprints.compute_code_fingerprint() != before
