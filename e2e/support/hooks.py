"""A client's side of `hooks.invoke`."""

# In place of an output: the test answers this hook itself, if at all.
HELD = object()


class Hooks:
    """Answers each hook with its output, or with what a function makes of its input. Others get an empty reply."""

    def __init__(self, client, **outputs):
        self.outputs, self.invoked, self._client = outputs, [], client
        client.serve("hooks.invoke", self._answer)

    def next(self, kind):
        return self._client.incoming("hooks.invoke", lambda params: params["hookType"] == kind)

    def kinds(self):
        return [params["hookType"] for params in self.invoked]

    def inputs(self, kind):
        return [params["input"] for params in self.invoked if params["hookType"] == kind]

    def _answer(self, request):
        self.invoked.append(request.params)
        output = self.outputs.get(request.params["hookType"])
        output = output(request.params["input"]) if callable(output) else output
        if isinstance(output, Exception):
            request.fail(str(output))
        elif output is not HELD:
            request.reply({"output": output})
