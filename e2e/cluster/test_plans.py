"""What a query reads must not depend on whether the planner's statistics have caught up with a table."""

import pytest

from support import eventually

FILL = """ALTER TABLE sessions SET (autovacuum_enabled = false);
    INSERT INTO sessions (tenant, id, state, started, modified)
    SELECT tenant, 'copy-' || number, state, started, modified FROM sessions, generate_series(1, 5000) number"""
READ = "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE indexrelname = ?"


@pytest.mark.parametrize(("filters", "index"), [({}, "sessions_by_age"), ({"state": "parked"}, "sessions_by_state")])
def test_a_page_of_a_table_that_has_just_grown_reads_a_page_of_its_index(launch, database, filters, index):
    runtime = launch.tcp()
    client = runtime.connect()
    client.create().call("tenuto.park")
    database.sql(FILL)
    assert len(client.call("tenuto.sessions.list", limit=100, **filters)["sessions"]) == 100
    # A backend reports its statistics when it exits.
    runtime.terminate()
    assert eventually(lambda: database.sql(READ, index)[0][0]) < 200
