import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import mbner
from mbner import cli, limits
from mbner.server.serve import schemas
from support import ROOT

TEXT = "😀 Ilse Varnok joined Kestrel Works in Orrin."
TOKEN = "0123456789abcdef"


def build_expected_record(tagger, text, min_score=0.0):
    fields = ("start", "end", "text", "label", "score")
    entities = tagger.tag(text, min_score=min_score).entities
    return {"text": text, "spans": [{key: getattr(e, key) for key in fields} for e in entities]}


def test_concurrent_requests_give_the_results_of_tag(connect, tagger):
    rng, words = random.Random(0), [*TEXT.split(), "\n\n", "\0", "\ud800", "the"]
    texts = [" ".join(rng.choices(words, k=rng.randint(0, 12))) for _ in range(24)]
    bodies = [{"text": text} for text in texts] + [{"texts": []}]
    bodies += [{"texts": rng.sample(texts, 3), "min_score": rng.random()} for _ in range(24)]
    rng.shuffle(bodies)
    client = connect(tagger)

    def send_request(body):
        headers = {"Content-Type": "application/json"}
        return client.post("/tag", content=json.dumps(body), headers=headers).json()

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(send_request, bodies))
    assert any(result.get("spans") for result in results)
    for body, result in zip(bodies, results, strict=True):
        if "text" in body:
            assert result == build_expected_record(tagger, body["text"])
        else:
            min_score = body.get("min_score", 0)
            records = [build_expected_record(tagger, text, min_score) for text in body["texts"]]
            assert result == {"documents": records}


def test_explanations_equal_those_of_python(connect, tagger):
    client = connect(tagger)
    result = client.post("/explain", json={"text": TEXT, "examples": 2}).json()
    assert result["spans"] == [e.to_dict() for e in tagger.explain(TEXT, examples=2)] != []
    assert set(result["spans"][0]) == set(schemas.ExplainedSpan.model_fields)
    result = client.post("/explain", json={"texts": [TEXT, "Orrin"], "word": "joined"}).json()
    expected = [e.to_dict() for e in tagger.explain(TEXT, "joined")]
    assert [record["spans"] for record in result["documents"]] == [expected, []]


def test_invalid_requests_are_rejected(connect, tagger):
    client = connect(tagger)
    for path, content, status, message in [
        ("/tag", "{", 422, "JSON"),
        ("/tag", "", 422, "required"),
        ("/tag", "[" * 100_000, 400, "parsing"),
        ("/tag", b'{"text": "\xff"}', 400, "parsing"),
        ("/tag", '["a"]', 422, "body"),
        ("/tag", "{}", 400, "either `text`"),
        ("/tag", '{"text": "a", "texts": []}', 400, "either `text`"),
        ("/tag", '{"text": 1}', 422, "body.text"),
        ("/tag", '{"texts": "a"}', 422, "body.texts"),
        ("/tag", '{"txt": "a"}', 422, "body.txt"),
        ("/tag", '{"text": "a", "min_score": NaN}', 422, "min_score"),
        ("/tag", json.dumps({"texts": [""] * (limits.MAX_REQUEST_ITEMS + 1)}), 422, "at most"),
        ("/tag", " " * (limits.MAX_API_REQUEST_BYTES + 1), 413, "limit"),
        ("/explain", '{"text": "a", "examples": 101}', 422, "examples"),
        ("/explain", '{"text": "a", "word": "b"}', 400, "does not contain 'b'"),
        ("/explain", '{"text": "a", "word": ""}', 400, ""),
        ("/explain", json.dumps({"texts": ["a" * limits.MAX_EXPLAINED_CHARACTERS] * 2}), 413, ""),
    ]:
        response = client.post(path, content=content, headers={"Content-Type": "application/json"})
        assert response.status_code == status, content[:40]
        assert message in response.json()["detail"]
    assert client.post("/tag", data={"text": "a"}).status_code == 415
    assert client.post("/tag", json={"text": "a", "min_score": 1}).status_code == 200


def test_failed_batch_does_not_stop_the_workers(connect, tagger, monkeypatch):
    def raise_error(*arguments, **options):
        raise mbner.InputError("The encoder is missing.")

    client = connect(tagger)
    with monkeypatch.context() as patch:
        patch.setattr(mbner.Tagger, "pipe", raise_error)
        details = {client.post("/tag", json={"text": TEXT}).json()["detail"] for _ in range(3)}
    assert details == {"The encoder is missing."}
    assert client.post("/tag", json={"text": TEXT}).json() == build_expected_record(tagger, TEXT)


def test_every_route_but_health_needs_the_token(connect, tagger, index):
    client = connect(tagger, index, TOKEN)
    description = client.get("/openapi.json", params={"token": TOKEN}).json()
    assert {"/tag", "/explain", "/api/entities"} <= set(description["paths"])
    assert description["paths"]["/tag"]["post"]["security"] == [{"HTTPBearer": []}]
    for path, operations in description["paths"].items():
        for method in operations:
            response = client.request(method, path.format(entity_id=1, document_id=1))
            assert response.status_code == (200 if path == "/health" else 401)


def test_command_prints_its_url_and_stops_on_sigterm(index):
    command = [sys.executable, "-m", "mbner", "serve", "--index", index.path, "--port", "0"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            summary = httpx.get(f"{url}api/summary", trust_env=False, timeout=60).json()
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (summary["model"], summary["index"]["documents"]) == (None, 3)


@pytest.mark.parametrize("option", ["--index", "--model"])
def test_missing_file_is_reported_before_serving(option, tmp_path, capsys):
    assert cli.run(["serve", option, str(tmp_path / "missing"), "--port", "0"]) == 1
    assert "missing" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
