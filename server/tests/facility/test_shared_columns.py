from hepdeck_cache.reuse.items import InputFile
from hepdeck_cache.shared_columns.tier import SharedColumns
from hepdeck_model.tiers.columns import ColumnsSettings


def test_the_app_shows_shared_columns_by_dataset_and_evicts_them(facility):
    store = SharedColumns(ColumnsSettings(location=f"{facility.directory}/columns"))
    store.prepare()
    urls = [f"root://columns.example:1094//{name}.root" for name in "abc"]
    for url, maker, seconds in zip(urls, ["alice", "bob", "eve"], [3600, 1800, 7], strict=True):
        store.put(InputFile(address=url, size=10**6), f"{'0' * 32}-schema", bytes(10_000), is_first=True)
        store.mark(url, "made", maker, 0)
        store.mark(url, "used", "carol", seconds)
    body = {"text": " ".join(urls[:2]), "name": "with-columns", "tree": "t"}
    path = f"/api/datasets/{facility.call('bob', 'POST', '/api/datasets', json=body)['datasets'][0]['id']}"
    assert set(facility.tier("group")["abilities"]) == {"scan", "evict", "verify", "watermarks"}
    facility.do("scan", cache="group")
    (held,) = facility.call("bob", "GET", path)["caches"]
    assert (held["made_by"], held["used_by"], held["seconds_saved"]) == (["alice", "bob"], ["carol"], 5400)
    assert facility.do("verify", cache="group", search="*")["steps_failed"] == 3

    facility.do("evict", cache="group", dataset="with-columns")
    assert [file.url for file in store.files()] == urls[2:]
    facility.do("watermarks", cache="group", limit="5kB")
    assert (list(store.files()), store.usage().limit) == ([], 5000)
    facility.call("bob", "DELETE", path)
