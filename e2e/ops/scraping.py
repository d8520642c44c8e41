from prometheus_client.parser import text_string_to_metric_families


def scrape(web):
    """Each sample's value, by its name followed by the values of its labels."""
    response = web.request("GET", "/metrics")
    assert (response.status, response.headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
    families = list(text_string_to_metric_families(response.raw.read().decode()))
    assert all(family.documentation and family.type != "unknown" for family in families)
    return {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
