"""Takes passwords and tokens out of text that holds addresses, so that it can be shown."""

import re


def without_secrets(text: str) -> str:
    text = re.sub(r"(\w+://)\S*@|\S+:(?!//)\S*@", r"\1", text)
    text = re.sub(r"(\w+://[^\s?]*\?)[^\s']*[^\s':]", r"\1***", text)
    return re.sub(r"(https?://\S*?/t/)[^/\s]+", r"\1***", text)
