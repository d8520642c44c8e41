"""Every public name is in a snapshot, so none comes or goes unseen.

The fields of params, results and events are in `bindings-node/src/wire.ts`, which has its own test for drift.
"""

import json
import os
import re
from pathlib import Path

from ops.collector import Collector
from prometheus_client.parser import text_string_to_metric_families

from support import calls, eventually
from support.manual import ROOT


def check(name, lines):
    snapshot, found = Path(__file__).with_name(name), sorted(set(lines))
    if os.environ.get("TENUTO_REWRITE_SURFACE"):
        snapshot.write_text("".join(f"{line}\n" for line in found))
    kept = snapshot.read_text().splitlines()
    changes = [f"- {it}" for it in kept if it not in found] + [f"+ {it}" for it in found if it not in kept]
    assert not changes, "\n".join([f"{name} has drifted. If that is meant, run `make -C e2e/surface`.", *changes])


def printed(launch, *words):
    done = launch.run(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rust_code(pattern):
    """The text of each source file, less its tests."""
    files = (path for path in ROOT.glob(pattern) if path.name != "tests.rs")
    return [re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", path.read_text())[0] for path in files]


def test_protocol(launch):
    schema = json.loads(printed(launch, "schema"))
    lines = [f"{key} {schema[key]}" for key in ["protocolVersion", "extensionVersion"]]
    lines += [f"{kind} {it}" for kind in ["method", "callback", "notification", "event"] for it in schema[f"{kind}s"]]
    codes = schema["$defs"]["ErrorCode"]["oneOf"]
    check("protocol.txt", lines + [f"error {code}" for it in codes for code in it.get("enum") or [it["const"]]])


def test_http(web):
    def lines(route, operation):
        yield f"{route} {operation['operationId']} {min(operation['responses'])}"
        for it in operation.get("parameters", []):
            if it["in"] != "path":
                yield f"{route} {it['in']} {it['name']}{'' if it['required'] else '?'}"
        if "requestBody" in operation:
            body = operation["requestBody"]["content"]["application/json"]["schema"]
            yield from (f"{route} body {name}{'' if name in body['required'] else '?'}" for name in body["properties"])

    paths = web.get("/openapi.json")["paths"]
    routes = {f"{path} {verb.upper()}": it for path, verbs in paths.items() for verb, it in verbs.items()}
    check("http.txt", (line for route, operation in routes.items() for line in lines(route, operation)))


def test_command_line(launch):
    """Completions have the flags that help hides. Only the source has the aliases that both hide."""
    lines, flags, script = [], {}, printed(launch, "completions", "elvish")
    for path, body in re.findall(r"&'([\w;-]+)'= \{\n(.*?)^ +\}", script, re.S | re.M):
        words = path.split(";")
        if "help" in words:
            continue
        command, shown = " ".join(words), printed(launch, *words[1:], "-h")
        lines.append(re.search(r"^Usage: (.*)", shown, re.M)[1].replace(" [OPTIONS]", ""))
        for flag in re.findall(r"^ +cand (-\S+)", body, re.M):
            flags.setdefault(flag, []).append(f"{command} {describe_flag(flag, shown)}")
    # `--help` is one of the flags that every command has.
    for uses in flags.values():
        is_global = len(uses) == len(flags["--help"])
        lines += [f"tenuto * {uses[0].removeprefix('tenuto ')}"] if is_global else uses
    for code in rust_code("runtime/cli/src/**/*.rs"):
        for alias, name in re.findall(r'\balias = "(.*?)".*\]\n\s*(?:pub )?(\w+)', code):
            lines.append(f"alias {alias} {name.lower().replace('_', '-')}")
    check("cli.txt", lines)


def describe_flag(flag, shown):
    if row := re.search(rf"^ +(?:-\w, )?{flag}( <.*?>)?(?: |$)(.*)", shown, re.M):
        choices = re.search(r"\[possible values: (.*?)\]", row[2])
        return f"{flag} {choices[1].replace(', ', '|')}" if choices else flag + (row[1] or "")
    return flag if re.search(rf"(?<![\w-]){flag}(?![\w-])", shown) else f"{flag} (hidden)"


def test_configuration(launch):
    """No key takes a date, so the refusal of one says what the key does take. That of `*` lists the table's keys."""

    def refusal(key):
        launch.configure(".".join(f'"{part}"' for part in key) + " = 2000-01-01")
        return launch.run("--stdio").stderr

    def lines(table):
        known = re.search(r"The keys here are: (.*)\.", refusal([*table, "*"]))
        for key in ([*table, name] for name in (known[1].split(", ") if known else ["*"])):
            kind = re.search(r"must be .*?(text|list|whole number|number|true or false|table|JSON)", refusal(key))
            yield from lines(key) if kind[1] == "table" else [f"{'.'.join(key)}: {kind[1]}"]

    check("configuration.txt", lines([]))


def test_environment():
    """A process cannot be asked which variables it would read, so these are the ones that its source names."""
    named = r'(?<!env!\()(?<!rename_all = )"([A-Z]+(?:_[A-Z]+)+|PG[A-Z]+)"|env::var(?:_os)?\("(\w+)"\)'
    found = [it for code in rust_code("runtime/*/src/**/*.rs") for it in re.findall(named, code)]
    check("environment.txt", map("".join, found))


def test_metrics(launch, model):
    def families():
        scraped = server.web.request("GET", "/metrics").raw.read().decode()
        found = list(text_string_to_metric_families(scraped))
        # A counter shows its labels only once it has counted.
        return all(family.samples for family in found) and found

    with Collector() as collector:
        server = launch.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BSP_SCHEDULE_DELAY=0)
        model.script(calls("made_up"), "Done.")
        server.connect().create().ask("Go.")
        samples = [(family.type, it) for family in eventually(families) for it in family.samples]
    check("metrics.txt", (" ".join([it.name, kind, *sorted(it.labels)]) for kind, it in samples))


def test_rust_client():
    """Read from the source, as rustfmt lays it out. The types of `protocol` follow the schema."""
    root = (ROOT / "runtime/client/src/lib.rs").read_text()
    uses = re.findall(r"^pub use \w+(?:::| as )(.*?);", root, re.S | re.M)
    exports = re.findall(r"\w+", " ".join(uses))
    modules = re.findall(r"^pub mod (\w+);", root, re.M)
    for code in (code for module in modules for code in rust_code(f"runtime/client/src/{module}/mod.rs")):
        exports += re.findall(r"^pub (?:struct|enum|trait|type|fn|const) (\w+)", code, re.M)
    lines = exports + modules
    block = r"^(pub struct|pub enum|impl) (\w+) \{\n(.*?)^\}"
    members = {
        "pub struct": r"^    pub (\w+: .*),",
        "pub enum": r"^    ([A-Z]\w*)",
        "impl": r"(?s)^    pub (.*?)\s*(?:\{|where)",
    }
    for code in rust_code("runtime/client/src/**/*.rs"):
        for kind, name, body in re.findall(block, code, re.S | re.M):
            if name in exports:
                lines += [f"{name} {on_one_line(it)}" for it in re.findall(members[kind], body, re.M)]
    check("rust-client.txt", lines)


def on_one_line(signature):
    plain = re.sub(r"(?<!&)\bmut ", "", " ".join(signature.split()))
    return plain.replace("( ", "(").replace(", )", ")")
