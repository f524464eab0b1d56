"""The shared lexer is published before it has its keywords."""

from sqlparse import lexer, tokens
from together import together


def read(text):
    assert next(lexer.tokenize(text))[0] in tokens.Keyword


together(read, "select", "insert")
