from mammolens.cli.options import words


def test_lists_are_split_once_and_tags_stay_whole():
    given = "StudyDate, (0008,0050)", "0010,0040,StudyDate"
    assert words(*given) == ("StudyDate", "(0008,0050)", "0010,0040")
