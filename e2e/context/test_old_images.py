"""Old images leave the context, many at a time, so that most turns keep the cached prefix."""

import base64
import itertools
import json

from support import call, calls
from support.images import PNG_BLOB


def images(request):
    return json.dumps(request.body).count("data:image/png")


def rewrites(requests):
    return sum(new.messages[: len(old.messages)] != old.messages for old, new in itertools.pairwise(requests))


def looking(client, tmp_path):
    (tmp_path / "screen.png").write_bytes(base64.b64decode(PNG_BLOB["data"]))
    return client.create(workingDirectory=str(tmp_path), permissionRules={"allow": ["*"]})


def looks(count):
    return [calls(call("view", path="screen.png"), call("glob", pattern=f"{at}")) for at in range(count)]


def test_with_an_image_in_every_message_few_travel_and_few_turns_change_the_prefix(client, model):
    session, model.default = client.create(), "Seen."
    for number in range(24):
        session.ask(f"Look at {number}.", attachments=[PNG_BLOB])
    assert [images(request) for request in model.requests] == [1, 2, 3, *[4, 5, 6, 7, 8, 9] * 3, 4, 5, 6]
    assert rewrites(model.requests) == len(session.stored("tenuto.images_dropped")) == 3
    assert "An image was here" in json.dumps(model.requests[-1].messages)
    assert all(message["images"] for message in session.stored("user.message"))


def test_the_latest_images_go_by_their_age_alone_and_stay_out_after_a_restart_and_in_a_fork(client, model, restart):
    session, model.default = client.create(), "Seen."
    session.ask("Look.", attachments=[PNG_BLOB] * 12)
    for number in range(22):
        session.ask(f"Question {number}.")
    assert [images(request) for request in model.requests] == [12] * 21 + [0] * 2
    client = restart()
    client.view(session).fork().ask("Next.")
    client.resume(session).ask("Next.")
    assert model.requests[-1].messages == model.requests[-2].messages and rewrites(model.requests[-4:-1]) == 0


def test_what_is_attached_to_a_task_stays_while_its_screenshots_come_and_go(client, model, tmp_path):
    model.script(*looks(24), "Done.")
    looking(client, tmp_path).ask("Make it look like this.", attachments=[PNG_BLOB])
    assert max(map(images, model.requests)) == 10
    assert "data:image/png" in json.dumps(model.requests[-1].texts("user")[0])


def test_a_sub_agents_images_go_too_and_leave_its_parents_alone(client, model, tmp_path):
    session = looking(client, tmp_path)
    model.script(calls(call("task", agent_type="explore", prompt="Watch.")), *looks(12), "Seen.", "Done.", "Next.")
    session.ask("Have it watched.", attachments=[PNG_BLOB])
    assert [images(request) for request in model.requests[-2:]] == [6, 1]
    client.view(session).fork().ask("Next.")
    assert images(model.requests[-1]) == 1
