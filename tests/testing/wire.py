"""A bare client for each protocol, which can be made to send what no adapter should."""

import io
import json

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def events(text):
    lines = (line.removeprefix("data: ") for line in text.split("\n") if line.startswith("data: {"))
    return [json.loads(line) for line in lines]


class Wire:
    history = "messages"
    defaults = {}
    headers = {}

    def __init__(self, http):
        self.http = http

    def user(self, content="hi"):
        return {"role": "user", "content": content}

    async def open(self, *history, headers=None, **options):
        """The response, as soon as its headers are here."""
        body = {"model": "scripted", "stream": True, self.history: history or [self.user()]}
        data = io.BytesIO(json.dumps(self.defaults | body | options).encode())
        return await self.http.post(self.path, data=data, headers=self.headers | (headers or {}))

    async def post(self, *history, **options):
        response = await self.open(*history, **options)
        await response.read()
        return response

    async def get(self, path):
        response = await self.http.get(path, headers=self.headers)
        await response.read()
        return response

    async def text(self, *history, **options):
        """The body of an accepted request."""
        response = await self.post(*history, **options)
        assert response.status == 200, await response.text()
        return await response.text()

    async def refusal(self, *history, status=400, **options):
        """The body of a refused request."""
        response = await self.post(*history, **options)
        assert response.status == status, await response.text()
        return await response.text()


class Chat(Wire):
    path = "/v1/chat/completions"
    ending = "[DONE]"
    cap = "max_tokens"

    def tool(self, name="read", schema=SCHEMA):
        return {"type": "function", "function": {"name": name, "parameters": schema}}

    def call(self, call_id="c1", arguments="{}", **fields):
        function = {"name": "read", "arguments": arguments}
        made = {"id": call_id, "type": "function", "function": function, **fields}
        return {"role": "assistant", "content": "", "tool_calls": [made]}

    def result(self, call_id="c1"):
        return {"role": "tool", "tool_call_id": call_id, "content": "found"}

    def image(self, media_type, data):
        url = f"data:{media_type};base64,{data}"
        return self.user([{"type": "image_url", "image_url": {"url": url}}])

    def deltas(self, text):
        return [choice["delta"] for event in events(text) for choice in event["choices"]]


class Responses(Wire):
    path = "/v1/responses"
    history = "input"
    defaults = {"store": False, "include": ["reasoning.encrypted_content"]}
    ending = "response.completed"
    cap = "max_output_tokens"

    def tool(self, name="read", schema=SCHEMA):
        return {"type": "function", "name": name, "parameters": schema, "strict": False}

    def call(self, call_id="c1", arguments="{}"):
        return {"type": "function_call", "call_id": call_id, "name": "read", "arguments": arguments}

    def result(self, call_id="c1"):
        return {"type": "function_call_output", "call_id": call_id, "output": "found"}

    def image(self, media_type, data):
        return self.user([{"type": "input_image", "image_url": f"data:{media_type};base64,{data}"}])


class Anthropic(Wire):
    path = "/v1/messages"
    defaults = {"max_tokens": 100}
    headers = {"anthropic-version": "2023-06-01"}
    ending = "message_stop"
    cap = "max_tokens"

    def tool(self, name="read", schema=SCHEMA):
        return {"name": name, "input_schema": schema}

    def call(self, call_id="c1", arguments=None):
        use = {"type": "tool_use", "id": call_id, "name": "read", "input": arguments or {}}
        return {"role": "assistant", "content": [use]}

    def result(self, call_id="c1"):
        return self.user([{"type": "tool_result", "tool_use_id": call_id, "content": "found"}])

    def image(self, media_type, data):
        source = {"type": "base64", "media_type": media_type, "data": data}
        return self.user([{"type": "image", "source": source}])


WIRES = {"openai-chat": Chat, "openai-responses": Responses, "anthropic": Anthropic}
