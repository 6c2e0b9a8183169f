import asyncio
import fnmatch
import random
from contextlib import closing

import pytest

from hepdeck_model.contents import CachedFile
from hepdeck_server.facility.agent_control.messages import FileChanges
from hepdeck_server.facility.caches import index
from hepdeck_server.facility.caches.messages import FileSearch
from hepdeck_server.facility.database import Database


@pytest.mark.parametrize("most_sorted", [5, 100, 1000])
def test_every_way_to_search_finds_what_a_plain_scan_does(tmp_path, monkeypatch, most_sorted):
    monkeypatch.setattr(index, "_SORTED", most_sorted)
    chance = random.Random(0)
    urls = sorted({"".join(chance.choices("abA_%\"'/µ!", k=12)) for _ in range(300)})
    files = [CachedFile(url=url, key=url, size=1, bytes_cached=1, kind="journal") for url in urls]

    def check(db):
        db.execute("INSERT INTO tiers (cache, kind, agent, location) VALUES ('c', 'journal', '', '/')")
        index.change(db, 1, FileChanges(files=files))
        for _ in range(200):
            part = chance.choice(urls)[chance.randrange(6) :][: chance.randint(1, 7)]
            pattern = f"*{part[:3]}?{part[4:]}*"
            expected = {
                part: [url for url in urls if part.lower() in url.lower()],
                pattern: [url for url in urls if fnmatch.fnmatchcase(url, pattern)],
            }
            for search, found in expected.items():
                page = index.page(db, FileSearch(search=search, sort="url", descending=False, limit=1000))
                assert [file.url for file in page.files] == found, search

    with closing(Database(tmp_path / "facility.sqlite")) as database:
        asyncio.run(database.write(check))
