import time

# Seconds after which a wait counts as a hang. No test that passes depends on it.
PATIENCE = 30


def eventually(probe):
    """Returns the first true value of `probe()`. It is for changes that no event announces."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
