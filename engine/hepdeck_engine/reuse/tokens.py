"""C++ as a list of tokens. A qualified name is one token, and comments are left out."""

import re

_TOKEN = re.compile(
    r"""(?sx)
      //[^\n]* | /\*.*?\*/
    | ( "(?:\\.|[^"\\])*" | \.?\d(?:[eEpP][+-]|[\w.'])* | '(?:\\.|[^'\\])*'
      | (?:::\s*)?[^\W\d]\w*(?:\s*::\s*[^\W\d]\w*)*
      | <<= | >>= | \+\+ | -- | -> | && | \|\| | [-+*/%&|^<>=!]= | \S )
    """
)


def tokens_of(code: str) -> list[str]:
    return ["".join(token.split()) for token in _TOKEN.findall(code) if token]


def is_name(token: str) -> bool:
    return token.replace("::", "_").isidentifier()
