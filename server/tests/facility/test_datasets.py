def test_an_edit_does_not_undo_another_that_came_first(facility):
    body = {"text": "root://h//a.root", "name": "before", "tree": "t"}
    path = f"/api/datasets/{facility.call('bob', 'POST', '/api/datasets', json=body)['datasets'][0]['id']}"
    seen = {name: facility.call("bob", "GET", path)[name] for name in ("name", "changed")}
    facility.call("admin", "PATCH", path, json=seen | {"name": "after"})
    refused = facility.request("bob", "PATCH", path, json=seen | {"description": "mine"})
    assert (refused.status_code, "now named 'after'" in refused.json()["message"]) == (409, True)
    assert facility.call("bob", "GET", path)["name"] == "after"
    facility.call("bob", "DELETE", path)


def test_more_slashes_do_not_make_another_file(facility):
    body = {"text": "root://h//a.root\nroot://h///a.root", "name": "twice", "tree": "t"}
    assert "would count twice" in facility.request("bob", "POST", "/api/datasets", json=body).json()["message"]
