from hepdeck_backends.client.notices import WaitNotices


def test_a_new_reason_is_printed_at_once_and_its_progress_is_not(capsys):
    notices = WaitNotices()
    for text in ("Queued.", "Queued.", "Packing: 309.0 MB", "Packing: 1.4 GB", "Sent 1% of 2 GB", "Sent 9% of 2 GB"):
        notices.say(text)
    assert capsys.readouterr().err == "hepdeck: Queued.\nhepdeck: Packing: 309.0 MB\nhepdeck: Sent 1% of 2 GB\n"
