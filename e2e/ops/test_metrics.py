"""What `/metrics` counts, and who may read it."""

from support import Reply, calls, eventually, refused, tool
from support.manual import ROOT

from .scraping import scrape


def of(samples, name):
    return {key[1:]: value for key, value in samples.items() if key[0] == name and value}


def test_runs_calls_and_tokens_are_counted_by_how_they_ended(server, web, model):
    session = server.connect().create(tools=[tool("pay")])
    model.script(calls("pay", "made_up"), "Paid.", Reply("No.", status=400))
    message = session.send("Pay.")
    session.give(session.next("external_tool.requested"), "paid")
    session.reply_to(message)
    session.ended(session.send("Fail."))
    held = model.hold()
    session.send("Stall.")
    held.wait_until_asked()
    session.call("session.abort")
    session.call("sessions.fork")

    samples = scrape(web)
    assert of(samples, "tenuto_runs_total") == {("completed",): 1, ("failed",): 1, ("aborted",): 1}
    assert of(samples, "tenuto_calls_total") == {("ok",): 1, ("unknown_tool",): 1}
    assert of(samples, "tenuto_model_calls_total") == {("ok",): 2, ("model_rejected",): 1, ("cancelled",): 1}
    assert of(samples, "tenuto_model_tokens_total") == {("input",): 20, ("output",): 6}
    for name, count in [("model_call", 4), ("commit", samples["tenuto_commits_total", "ok"])]:
        buckets = of(samples, f"tenuto_{name}_duration_seconds_bucket")
        assert list(buckets.values()) == sorted(buckets.values())
        assert buckets["+Inf",] == samples[f"tenuto_{name}_duration_seconds_count",] == count
        assert samples[f"tenuto_{name}_duration_seconds_sum",] > 0
    manual = (ROOT / "docs/operations.md").read_text()
    assert [name for name, *_ in samples if name.endswith("_total") and name not in manual] == []


def test_requests_are_counted_on_every_front_under_labels_that_no_caller_chooses(server, web):
    client, thread = server.connect(), web.create()
    thread.send("over HTTP")
    client.view(thread).send("over TCP")
    for method in ['made"up', "tenuto.another"]:
        with refused("method_not_found"):
            client.call(method)
    with refused("authentication_failed"):
        web.with_token("wrong").get("/v1/threads")
    assert of(scrape(web), "tenuto_requests_total") == {
        ("connect", "ok"): 1,
        ("tenuto.threads.create", "ok"): 1,
        ("session.send", "ok"): 2,
        ("unknown", "method_not_found"): 2,
        ("tenuto.threads.list", "authentication_failed"): 1,
    }


def test_gauges_follow_sessions_and_connections(server, web):
    def gauges():
        samples = scrape(web)
        return samples["tenuto_sessions_loaded",], samples["tenuto_connections", "tcp"]

    client = server.connect()
    client.create()
    client.create()
    assert gauges() == (2, 1)
    client.close()
    eventually(lambda: gauges() == (0, 0))
    eventually(lambda: scrape(web)["tenuto_connections", "http"] == 1)


def test_a_failed_commit_is_counted(server, web):
    session = server.connect().create()
    with server.full_disk(), refused("store_full"):
        session.send("lost")
    assert scrape(web)["tenuto_commits_total", "store_full"] >= 1


def test_any_token_reads_the_metrics_under_any_host(launch):
    launch.configure('[tokens.prometheus]\nscope = "viewer"\ntoken = "viewer-token-41aa"\n')
    web = launch.serve().web
    for token, code in [(None, "authentication_required"), ("wrong", "authentication_failed")]:
        with refused(code):
            web.with_token(token).get("/metrics")
    assert web.with_token("viewer-token-41aa").request("GET", "/metrics", headers={"Host": "node-1"}).status == 200


def test_without_tokens_a_foreign_host_cannot_read_the_metrics(launch):
    web = launch.serve("--no-auth").web
    assert scrape(web)
    with refused("foreign_host"):
        web.request("GET", "/metrics", headers={"Host": "elsewhere.example"}).result()
