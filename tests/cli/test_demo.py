from pathlib import Path


def test_demo_prints_its_report_and_leaves_an_earlier_one_alone(cli, tmp_path):
    earlier = tmp_path / "mammolens-demo" / "notes.txt"
    earlier.parent.mkdir()
    earlier.write_text("mine")
    done = cli("demo", cwd=tmp_path)
    assert done.returncode == 0
    assert "4 of 4 files analysed" in done.stdout
    report = Path(done.stdout.rpartition("Report: ")[2].strip())
    assert report.is_relative_to(tmp_path / "mammolens-demo-2")
    assert "Synthetic study" in report.read_text()
    assert list(earlier.parent.iterdir()) == [earlier]
