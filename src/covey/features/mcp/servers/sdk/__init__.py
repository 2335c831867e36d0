"""All that imports the MCP SDK. That takes about a second, so load it with `loading.load_sdk`."""
