"""One and three nodes on PostgreSQL, with 100,000 stored sessions. Usage: python -m bench.cluster [SESSIONS]

It fails if any query scans a table or an index. The server, the nodes and the load share this machine.
"""

import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from support import Postgres, Runtime
from support.postgres import Database

from .generator import Generator, Report, rig
from .measuring import cpu_ms

STORED = int(sys.argv[1]) if sys.argv[1:] else 100_000
AT_ONCE, RUNS, ROUNDS = 192, 192 * 50, 20
# A round of lookups takes several pages of up to 1,000 items.
MOST_ENTRIES = 10_000
# A backend reports its statistics this late at most.
STATISTICS_LAG = 11


def counters(database: Database, nodes: list[Runtime]) -> list[float]:
    """Sessions' commits, transactions that wrote, bytes of write-ahead log, and the CPU of nodes and of the server."""
    metrics = "".join(node.web.request("GET", "/metrics").raw.read().decode() for node in nodes)
    commits = sum(map(float, re.findall(r"^tenuto_commit_duration_seconds_count (\S+)", metrics, re.M)))
    [(transactions, wal)] = database.sql("SELECT sum(last_commit), pg_current_wal_lsn() - '0/0' FROM nodes")
    stats = [Path(f"/proc/{pid}/stat") for (pid,) in database.sql("SELECT pid FROM pg_stat_activity")]
    ticks = sum(
        int(it) for stat in stats if stat.exists() for it in stat.read_text().rpartition(") ")[2].split()[11:13]
    )
    server_ms = ticks * 1e3 / os.sysconf("SC_CLK_TCK")
    return [commits, float(transactions), float(wal), sum(cpu_ms(node.process.pid) for node in nodes), server_ms]


def measure(name: str, database: Database, nodes: list[Runtime], work: Callable[[], Report]) -> None:
    before, report = counters(database, nodes), work()
    commits, transactions, wal, node_ms, server_ms = (
        (after - first) / report.turns for first, after in zip(before, counters(database, nodes), strict=True)
    )
    figures = (
        f"{report.rate:,.0f} | {commits:.1f} | {transactions:.2f} | {wal / 1024:.1f} | {node_ms:.2f} | {server_ms:.2f}"
    )
    print(f"| {name} | {len(nodes)} | {figures} |", flush=True)


def reads(database: Database) -> dict[str, tuple[int, int]]:
    """By table: its scans, and the entries that were read from its indexes."""
    time.sleep(STATISTICS_LAG)
    query = """SELECT relname, seq_scan, (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
        FROM pg_stat_user_tables t WHERE relname NOT IN ('format', 'nodes')"""
    return {name: (scans, int(entries)) for name, scans, entries in database.sql(query)}


def look_around(node: Runtime) -> None:
    """What a backend asks between turns."""
    client = node.connect()
    for _ in range(ROUNDS):
        [session, *_] = client.call("tenuto.sessions.list")["sessions"]
        client.call("tenuto.sessions.list", state="running")
        client.call("tenuto.sessions.list", labels={"team": "none"})
        client.call("tenuto.watch", cursor="1", waitMs=0)
        client.call("tenuto.cancel", toolCallId="none")
        for method in ["tenuto.requests.list", "tenuto.seats.list", "tenuto.seats.mail"]:
            client.call(method)
        for method in ["tenuto.threads.get", "tenuto.transcript", "session.eventLog.read", "session.abort"]:
            client.call(method, sessionId=session["sessionId"])
        client.create().call("session.delete")


def compare(load: Generator, database: Database, nodes: list[Runtime]) -> None:
    load.connect(nodes)
    measure("Parked threads, at any node", database, nodes, lambda: load.do("visit", RUNS, AT_ONCE))
    load.open(AT_ONCE)
    measure("Attached sessions with a 4 KB tool result", database, nodes, lambda: load.run(RUNS // 2, AT_ONCE))


def main() -> None:
    with (
        Postgres(fsync="on", shared_buffers="1GB") as server,
        server.database() as database,
        rig(database) as (load, launch),
    ):
        nodes = [launch.serve()]
        load.connect(nodes)
        load.do("store", STORED, AT_ONCE)
        [(size,)] = database.sql("SELECT pg_database_size(current_database())")
        print(f"{STORED:,} threads of one turn take {size / STORED / 1024:.1f} KiB each.\n")
        before = reads(database)
        print("| Load | Nodes | Turns/s | Commits | Transactions | WAL, KiB | Nodes' CPU, ms | Server's CPU, ms |")
        print("|---|---|---|---|---|---|---|---|")
        compare(load, database, nodes)
        nodes += [launch.serve(), launch.serve()]
        compare(load, database, nodes)
        loaded = reads(database)
        look_around(nodes[0])
        after = reads(database)
    assert [name for name in after if after[name][0] > before[name][0]] == [], "a query scanned a table"
    per_turn = sum(loaded[name][1] - before[name][1] for name in before) / (4 * RUNS)
    looking = sum(after[name][1] - loaded[name][1] for name in before) / ROUNDS
    print(f"\nNo table was scanned. A turn read {per_turn:.0f} index entries, and a round of lookups {looking:,.0f}.")
    assert max(per_turn, looking) < MOST_ENTRIES, "a query read through an index"


if __name__ == "__main__":
    main()
