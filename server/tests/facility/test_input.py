import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from hepdeck_model.text.file_lists import MAX_FILES


@pytest.mark.slow
def test_schemathesis_finds_no_failure(own_facility):
    facility = own_facility
    urls = facility.fill(1000)
    facility.report("bob", "tag")
    facility.call("bob", "POST", "/api/datasets", json={"text": urls[0], "name": "0", "tree": "t"})
    facility.draft("verify", search="*")
    tier = {"cache": "ssd", "kind": "journal", "location": "/ssd", "abilities": ["evict", "pin"]}
    known = dict.fromkeys(("job", "dataset", "cluster"), "1") | {"cache": "shared"}
    known["tier"] = str(facility.call("node1", "POST", "/api/agent/tiers", json=tier)["id"])

    def attempt(operation):
        who = "node1" if "/agent/" in operation.path else "admin"
        is_long_poll = operation.method == "get" and operation.path.endswith(("work", "questions"))

        @settings(
            max_examples=2 if is_long_poll else 20,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode), st.booleans())
        def send(case, exists):
            if exists and case.path_parameters:
                case.path_parameters = {name: known[name] for name in case.path_parameters}
            answer = case.call(headers={"Authorization": f"token {facility.tokens[who]}"})
            case.validate_response(answer, checks=[not_a_server_error])

        send()

    for operation in schemathesis.openapi.from_url(f"{facility.url}/api/openapi.json").get_all_operations():
        attempt(operation.ok())
    assert "Traceback" not in facility.log.read_text()


def test_a_body_past_its_limit_is_refused(facility):
    body = b" " * 1_000_001
    for data in (body, iter([body])):
        answer = facility.request("admin", "PUT", "/api/quotas", data=data)
        assert answer.status_code == 413
        assert answer.json()["message"] == "The body is larger than the 1.0 MB that this route takes."


@pytest.mark.parametrize("path", ["files", "audit", "jobs", "popularity", "datasets", "clusters", "runs"])
def test_a_page_past_its_limit_is_refused(facility, path):
    answer = facility.request("admin", "GET", f"/api/{path}", params={"limit": 1001})
    assert (answer.status_code, "limit" in answer.json()["message"]) == (400, True)


def test_a_dataset_past_its_limit_is_refused(facility):
    text = "\n".join(f"root://h//{index}.root" for index in range(MAX_FILES + 1))
    answer = facility.request("bob", "POST", "/api/datasets", json={"text": text, "name": "vast", "tree": "t"})
    assert (answer.status_code, f"{MAX_FILES:,}" in answer.json()["message"]) == (400, True)
